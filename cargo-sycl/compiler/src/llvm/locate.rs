//! Finds the LLVM shared library that a rustc loads.

use std::env;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use super::error::LlvmLibraryError;

/// Names a library to use in place of rustc's own.
pub const LLVM_VARIABLE: &str = "SYCL_LLVM";

/// Makes rustc print the files that it has mapped. Only the running compiler knows them: proxies and
/// wrapper scripts set its library path, and each distribution keeps LLVM somewhere else.
const SHOW_MAPS: &str = r#"compile_error!(include_str!("/proc/self/maps"));"#;

/// The library that [`LLVM_VARIABLE`] names, if it is set.
pub fn chosen_llvm() -> Option<PathBuf> {
    env::var_os(LLVM_VARIABLE).and_then(|path| path::absolute(path).ok())
}

/// The [chosen](chosen_llvm) library, or else the one that `rustc` loads.
pub fn locate_llvm(rustc: &Path) -> Result<PathBuf, LlvmLibraryError> {
    if let Some(chosen) = chosen_llvm() {
        return Ok(chosen);
    }
    let unanswered = |reason: String| LlvmLibraryError::Unanswered { rustc: rustc.into(), reason };
    let maps = maps_of(rustc).map_err(|error| unanswered(error.to_string()))?;
    if !maps.contains("[stack]") {
        return Err(unanswered(maps.lines().next().unwrap_or("it printed nothing").into()));
    }
    llvm_among(&maps).ok_or_else(|| LlvmLibraryError::NotShared { rustc: rustc.into() })
}

fn maps_of(rustc: &Path) -> io::Result<String> {
    let (source, mut writer) = io::pipe()?;
    writer.write_all(SHOW_MAPS.as_bytes())?;
    drop(writer);
    let mut command = Command::new(rustc);
    command.args(["-", "--color=never"]).stdin(source);
    let output = command.output()?;
    Ok(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into())
}

/// A line of the maps ends in a path. LLVM is `libLLVM.so.22.1`, `libLLVM-22.so` or the like.
fn llvm_among(maps: &str) -> Option<PathBuf> {
    let mut files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let is_llvm = |file: &&Path| {
        let name = file.file_name().and_then(|name| name.to_str()?.strip_prefix("libLLVM"));
        name.is_some_and(|rest| rest.starts_with(['.', '-']))
    };
    files.find(is_llvm).map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_is_found_wherever_a_distribution_keeps_it() {
        let line = |file: &str| format!("   7f10-7f20 r--p 00000000 fe:00 42     {file}\n");
        let others = ["/libLLVM/bin/rustc", "/usr/lib/libLLVMSPIRVLib.so.22.1", "[stack]"];
        let others: String = others.map(line).concat();
        assert_eq!(llvm_among(&others), None);
        for library in [
            "/home/a b/.rustup/toolchains/stable/lib/libLLVM.so.23.1-rust-1.100.0-stable",
            "/usr/lib/x86_64-linux-gnu/libLLVM.so.22.1",
            "/usr/lib64/llvm22/lib64/libLLVM.so.22.1",
            "/nix/store/0a1b-llvm-22.1.8-lib/lib/libLLVM.so.22.1",
            "/opt/conda/lib/libLLVM-23.so",
        ] {
            assert_eq!(llvm_among(&(others.clone() + &line(library))), Some(library.into()));
        }
    }
}
