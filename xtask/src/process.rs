//! Running other programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

/// Prints a line in cargo's layout.
pub(crate) fn status(verb: &str, message: impl std::fmt::Display) {
    eprintln!("{verb:>12} {message}");
}

/// Where `program` is on `PATH`.
pub(crate) fn find(program: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// Runs `command`, which must succeed.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_run(command))?;
    check(command, status)
}

/// Runs `command`, which must succeed, and returns its standard output.
pub(crate) fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| cannot_run(command))?;
    check(command, output.status)?;
    Ok(String::from_utf8(output.stdout)?)
}

/// Copies an executable without its symbols.
pub(crate) fn strip(executable: &Path, copy: &Path) -> Result<()> {
    run(Command::new("strip").arg("-o").arg(copy).arg(executable))
}

pub(crate) fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`", command.get_program().display())
}

pub(crate) fn check(command: &Command, status: ExitStatus) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.collect::<Vec<_>>().join(" ".as_ref());
    ensure!(status.success(), "`{}` failed ({status})", line.display());
    Ok(())
}
