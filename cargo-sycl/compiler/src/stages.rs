//! Runs LLVM's verifier after each stage, and dumps the IR if that was requested.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::llvm::Module;

/// Verifies and dumps the stages of one module.
pub(crate) struct Stages {
    directory: Option<PathBuf>,
    count: Cell<u32>,
}

impl Stages {
    /// Dumps go to a subdirectory of `dump` that is called `name`, with special characters
    /// replaced.
    pub(crate) fn new(dump: Option<&Path>, name: &str) -> Self {
        const LONGEST_NAME: usize = 120;
        let words = name
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        let mut folder = words.collect::<Vec<_>>().join("-");
        folder.truncate(LONGEST_NAME);
        Self { directory: dump.map(|dump| dump.join(folder)), count: Cell::new(0) }
    }

    /// Ends the stage called `stage`.
    pub(crate) fn done(&self, stage: &str, module: &Module) -> Result<()> {
        self.write(&format!("{stage}.ll"), || module.to_string().into_bytes())?;
        module.verify().map_err(|error| {
            Diagnostic::internal(format!("the stage `{stage}` left invalid IR: {error}"))
        })
    }

    /// Adds a file to the dump, if there is one.
    pub(crate) fn write(&self, name: &str, contents: impl FnOnce() -> Vec<u8>) -> Result<()> {
        let Some(directory) = &self.directory else { return Ok(()) };
        let path =
            directory.join(format!("{:02}-{name}", self.count.replace(self.count.get() + 1)));
        std::fs::create_dir_all(directory).and_then(|()| std::fs::write(&path, contents())).map_err(
            |error| {
                Diagnostic::new(
                    DiagnosticKind::Input,
                    format!("cannot write {}: {error}", path.display()),
                )
            },
        )
    }
}
