//! Lints the repository's Python scripts, and checks their types.

use std::process::Command;

use anyhow::Result;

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
    let folder = workspace.target.join("python-tools");
    let prefix = folder.join("env");
    let installed = |program| Some(prefix.join("bin").join(program)).filter(|it| it.exists());
    if let (None, Some(micromamba)) = (installed("mypy"), process::find("micromamba"))
        && let Err(error) = tools::create_prefix(&micromamba, &folder, &prefix, &["ruff", "mypy"])
    {
        eprintln!("warning: {error:#}");
    }
    for (name, options) in CHECKS {
        match installed(name).or_else(|| process::find(name)) {
            Some(program) => process::run(
                Command::new(program).args(options).args(SCRIPTS).current_dir(&workspace.root),
            )?,
            None => tools::skip(&format!("a check of the scripts: `{name}` is not on PATH"))?,
        }
    }
    Ok(())
}
