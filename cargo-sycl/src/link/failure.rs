//! A link step that has failed, and has left it to the rustc wrapper to say so. rustc would print the link line.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::line::Line;
use super::object;
use super::platform::{Platform, System};
use crate::folder;
use crate::report::Report;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    reports: Vec<Report>,
    /// A file that has the program's name until rustc ends.
    placeholder: Option<PathBuf>,
}

impl Failure {
    /// The failure of a link for the target `tuple`, with the linker's `arguments`.
    pub(super) fn new(reports: Vec<Report>, tuple: &str, arguments: &[OsString]) -> Self {
        Self { reports, placeholder: write_placeholder(tuple, arguments) }
    }

    /// The errors to show, once rustc has ended.
    pub(crate) fn finish(self) -> Vec<Report> {
        if let Some(file) = &self.placeholder {
            // The errors matter more, and cargo uses no output of a failed build.
            let _ = folder::remove(file);
        }
        self.reports
    }
}

/// For macOS rustc goes on to run `rust-objcopy` or `dsymutil` on the program, and warns if there is none.
fn write_placeholder(tuple: &str, arguments: &[OsString]) -> Option<PathBuf> {
    let platform = Platform::of(tuple).ok().filter(|it| it.system == System::MacOs)?;
    let file = Line::parse(arguments).ok()?.output()?.to_owned();
    // The last program may have another name, which cargo gave it.
    folder::remove(&file).ok()?;
    fs::write(&file, object::with_table(&[0], platform).ok()?).ok()?;
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_macos_has_a_placeholder_and_only_until_rustc_ends() {
        let folder = tempfile::tempdir().unwrap();
        let [output, last] = ["app-1", "app"].map(|name| folder.path().join(name));
        let fail = |tuple| Failure::new(vec![], tuple, &["-o".into(), output.clone().into()]);
        fail("x86_64-unknown-linux-gnu");
        assert!(!output.exists());

        fs::write(&last, "program").unwrap();
        fs::hard_link(&last, &output).unwrap();
        let failure = fail("aarch64-apple-darwin");
        ::object::File::parse(&*fs::read(&output).unwrap()).unwrap();
        failure.finish();
        assert!(!output.exists());
        assert_eq!(fs::read(&last).unwrap(), b"program");
    }
}
