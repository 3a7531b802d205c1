//! Reading Rust's symbol names.

/// The path that a symbol names, without crate hashes. Any other name is returned as it is.
pub(crate) fn demangle(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

/// Whether a path is of the standard library or of SYCL's own, rather than of the user's program.
pub(crate) fn is_library(path: &str) -> bool {
    let path = path.trim_start_matches(['<', '&']).trim_start_matches("mut ");
    let root = path.split([':', ' ', '<', '>']).next().unwrap_or_default();
    let primitive = !path[root.len()..].starts_with("::");
    primitive || matches!(root, "core" | "alloc" | "std" | "sycl" | "sycl_abi" | "sycl_device_lib")
}
