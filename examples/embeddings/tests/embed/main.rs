//! Runs the program as a user would.

mod bad_input;
mod hub;
mod seeded;
mod vectors;

use std::path::Path;
use std::process::{Command, Output};

use sycl_time_limit::TimeLimit;
use tempfile::TempDir;

use self::seeded::Shapes;

const SENTENCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/sentences.txt");

/// Its sentences reach beyond one work-group of the attention kernel, and `wide` fills no tile.
fn small_shapes(heads: usize) -> Shapes {
    Shapes { words: 57, positions: 75, width: 64, wide: 52, heads, blocks: 2 }
}

fn small_model() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    seeded::write_model(folder.path(), &small_shapes(2)).unwrap();
    folder
}

fn embed(model: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_embed"));
    // A run would end before it gained by specialised kernels, and wait for their compiler.
    command.arg("--model").arg(model.as_ref()).env("SYCL_SPECIALISE", "off");
    command
}

#[track_caller]
fn stdout_of(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    stdout_of(command.output_in_time())
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &[&str]) {
    let output = command.output_in_time();
    let error = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), &*output.stdout), (Some(1), &b""[..]), "{error}");
    assert!(cause.iter().all(|words| error.contains(words)), "no {cause:?} in: {error}");
}
