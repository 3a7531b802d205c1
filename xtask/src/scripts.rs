//! Lints the repository's Python scripts, and checks their types.

use std::process::Command;

use anyhow::Result;

use crate::install::conda;
use crate::workspace::Workspace;
use crate::{process, tools};

const SCRIPTS: [&str; 1] = ["examples/embeddings/reference.py"];

/// What the scripts import is too large to install for this.
const CHECKS: [(&str, &[&str]); 3] = [
    ("ruff", &["check", "--no-cache"]),
    ("ruff", &["format", "--check", "--no-cache"]),
    ("mypy", &["--strict", "--ignore-missing-imports", "--cache-dir=/dev/null"]),
];

pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    let prefix = conda::install(&workspace.installed("python-tools")?, "env", &["ruff", "mypy"]);
    let prefix =
        prefix.inspect_err(|error| eprintln!("note: using the system's linters: {error:#}")).ok();
    for (name, options) in CHECKS {
        match prefix.as_ref().map(|it| it.join("bin").join(name)).or_else(|| process::find(name)) {
            Some(program) => process::run(
                Command::new(program).args(options).args(SCRIPTS).current_dir(&workspace.root),
            )?,
            None => tools::skip(&format!("a check of the scripts: `{name}` is not on PATH"))?,
        }
    }
    Ok(())
}
