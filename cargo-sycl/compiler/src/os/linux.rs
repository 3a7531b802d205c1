//! Linux, where rustc loads a shared LLVM.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::unix::llvm_among;
pub(crate) use super::unix::open_library;

#[cfg(test)]
pub(crate) const JIT_SYSTEM: &str = "unknown-linux-gnu";

/// Makes rustc print the files that it has mapped. Only the running compiler knows them: proxies and
/// wrapper scripts set its library path, and each distribution keeps LLVM somewhere else.
const SHOW_MAPS: &str = r#"compile_error!(include_str!("/proc/self/maps"));"#;

pub(crate) fn llvm_libraries(rustc: &Path, _major: u32) -> io::Result<Vec<PathBuf>> {
    let (source, mut writer) = io::pipe()?;
    writer.write_all(SHOW_MAPS.as_bytes())?;
    drop(writer);
    let output = Command::new(rustc).args(["-", "--color=never"]).stdin(source).output()?;
    let maps = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if !maps.contains("[stack]") {
        return Err(io::Error::other(maps.lines().next().unwrap_or("it printed nothing")));
    }
    Ok(llvm_among(&maps).into_iter().collect())
}
