//! Demangles and classifies Rust's symbol names.

/// The prefix of the path of every kernel's entry function.
pub(crate) const ENTRY: &str = "sycl_abi::entry::entry::<";

/// The type of `HashMap`'s default hasher.
pub(crate) const RANDOM_STATE: &str = "std::hash::random::RandomState";

/// Whether a symbol is v0-mangled, and so names one item that is unique in the program.
pub(crate) fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_R")
}

/// LLVM's linker adds a suffix such as `.17` to duplicate internal functions. A v0 symbol has no dot.
pub(crate) fn without_suffix(symbol: &str) -> &str {
    symbol.split_once('.').filter(|_| is_mangled(symbol)).map_or(symbol, |parts| parts.0)
}

/// The path that a symbol names, without crate hashes. Any other name is returned as it is.
pub(crate) fn demangle(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(without_suffix(symbol)))
}

/// If `symbol` is an instance of `expect_group_size`, the path of the kernel entry that it is for.
pub(crate) fn entry_of_group_size_marker(symbol: &str) -> Option<String> {
    let path = symbol.contains("8sycl_abi5entry17expect_group_size").then(|| demangle(symbol))?;
    Some(format!("{ENTRY}{}", path.strip_prefix("sycl_abi::entry::expect_group_size::<")?))
}

/// The library's ABI version, if `symbol` is the marker function that encodes it.
pub(crate) fn contract_version(symbol: &str) -> Option<u32> {
    let path = symbol.contains("8sycl_abi5table8contract").then(|| demangle(symbol))?;
    path.strip_prefix("sycl_abi::table::contract::<")?.strip_suffix('>')?.parse().ok()
}

/// The crate of a path, or of the type whose method it names. `None` for a method of a primitive type.
pub(crate) fn crate_of(path: &str) -> Option<&str> {
    let path = path.trim_start_matches(['<', '&']).trim_start_matches("mut ");
    let root = path.split([':', ' ', '<', '>']).next().unwrap_or_default();
    path[root.len()..].starts_with("::").then_some(root)
}

/// Whether a path is of the standard library or of SYCL's own, rather than of the user's program.
pub(crate) fn is_library(path: &str) -> bool {
    const CRATES: [&str; 7] =
        ["core", "alloc", "std", "std_detect", "sycl", "sycl_abi", "sycl_device_lib"];
    crate_of(path).is_none_or(|name| CRATES.contains(&name))
}

/// The path of the user's closure within that of a kernel's entry: the first closure that is not the
/// library's own. A kernel that is a named function keeps the type of its launch, unless that is an
/// iterator chain's, which is long and says little.
pub(crate) fn kernel_name(entry: &str) -> &str {
    let launch = entry.strip_prefix(ENTRY).and_then(|rest| rest.strip_suffix('>')).unwrap_or(entry);
    let (mut arguments, mut function) = (vec![launch], None);
    while let Some(ty) = arguments.pop() {
        if !is_library(ty) {
            if ty.ends_with('}') {
                return ty;
            }
            function = function.or(function_name(ty).starts_with(char::is_lowercase).then_some(ty));
        }
        // A closure of the library's may be generic over the user's.
        arguments.extend(generic_arguments(ty).into_iter().rev());
    }
    if launch.contains("sycl::iter::") { function.unwrap_or("Queue::iter") } else { launch }
}

/// The last name in the path of a function, without its generic arguments.
pub(crate) fn function_name(path: &str) -> &str {
    let (mut depth, mut name) = (0, path);
    for (at, character) in path.char_indices() {
        match character {
            '<' => depth += 1,
            '>' if !path[..at].ends_with('-') => depth -= 1,
            ':' if depth == 0 && !path[at + 1..].starts_with([':', '<']) => name = &path[at + 1..],
            _ => {}
        }
    }
    name.split("::").next().unwrap_or(name)
}

/// The types between the outermost brackets of a path or a tuple.
fn generic_arguments(ty: &str) -> Vec<&str> {
    let (mut depth, mut start, mut arguments) = (0, 0, Vec::new());
    for (at, character) in ty.char_indices() {
        match character {
            '<' | '(' | '[' => {
                depth += 1;
                if depth == 1 {
                    start = at + 1;
                }
            }
            '>' if ty[..at].ends_with('-') => {}
            '>' | ')' | ']' | ',' => {
                if depth == 1 {
                    arguments.push(ty[start..at].trim());
                    start = at + 1;
                }
                depth -= i32::from(character != ',');
            }
            _ => {}
        }
    }
    arguments
}

/// Whether a symbol belongs to `std`'s operating system services or its runtime. These are not
/// linked, so that the error names the function that the user called and not a system call.
pub(crate) fn is_host_service(name: &str) -> bool {
    /// The parts of `std` that only compute.
    const PORTABLE: [&str; 7] = [
        "std::f32",
        "std::f64",
        "std::collections::",
        "std::hash::",
        "std::io::",
        "std::sys::io::error::unix::decode_error_kind",
        "std::sys::io::error::windows::decode_error_kind",
    ];
    let path = demangle(name);
    let path = path.strip_prefix('<').unwrap_or(&path);
    let is_in = |modules: &[&str]| modules.iter().any(|start| path.starts_with(start));
    is_in(&["std::io::stdio", "std::io::pipe"])
        || is_in(&["std::", "__rustc::"]) && !is_in(&PORTABLE) && !path.contains(RANDOM_STATE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_named_after_the_users_closure() {
        let closure = "app::scale::<fn(u8) -> u8, f32>::{closure#0}::{closure#1}";
        let entry = format!("{ENTRY}sycl::Range<[usize; 2], sycl::Map<{closure}, u8>>>");
        assert_eq!(kernel_name(&entry), closure);
        let wrapped = format!("<sycl::Scan<(u8, sycl::Map<{closure}>)>>::run::<4>::{{closure#0}}");
        assert_eq!(kernel_name(&format!("{ENTRY}sycl::Range<{wrapped}>>")), closure);
        assert_eq!(
            kernel_name(&format!("{ENTRY}sycl::Range<app::step>>")),
            "sycl::Range<app::step>"
        );
    }

    #[test]
    fn a_chain_without_closures_is_named_after_its_first_function() {
        let entry = |step| {
            format!("{ENTRY}sycl::Range<sycl::iter::each<app::Ray, {step}>::{{closure#0}}>>")
        };
        assert_eq!(kernel_name(&entry("app::trace::<u8>")), "app::trace::<u8>");
        assert_eq!(kernel_name(&entry("u8")), "Queue::iter");
    }

    #[test]
    fn a_numbered_copy_has_the_path_of_its_original() {
        let symbol = "_RNvXs1i_NtCsgEmfK2I1SDS_4core3fmtReNtB6_7Display3fmtB8_.17";
        assert_eq!(demangle(symbol), "<&str as core::fmt::Display>::fmt");
    }

    #[test]
    fn a_functions_name_is_none_of_its_generic_arguments() {
        assert_eq!(function_name("<str>::parse::<fn() -> app::Day>"), "parse");
        assert_eq!(function_name("<app::Day as core::str::FromStr>::from_str"), "from_str");
        assert_eq!(function_name("app::parse::<u8>::{closure#0}"), "{closure#0}");
    }

    #[test]
    fn methods_belong_to_the_crate_of_their_type() {
        assert!(is_library("<core::ops::Range<app::Id> as core::iter::Iterator>::next"));
        assert!(is_library("<f32>::clamp"));
        assert!(!is_library("<app::Ray as core::ops::Add>::add"));
    }
}
