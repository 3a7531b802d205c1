//! Turns a test that hangs into a failure with its name. Rust's test harness has no time limit, so cargo
//! starts each test binary through this. It also fails one that exits with status 0 before its last test.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::process;

/// The first argument that makes this program the watchdog.
pub(crate) const TASK: &str = "watchdog";

/// How long a test binary may go without finishing a test.
pub(crate) const LIMIT: Duration = Duration::from_secs(10 * 60);

/// Has a cargo `command` run its tests under the watchdog. A variable would reach the tests' own cargos.
pub(crate) fn enable(command: &mut Command) -> Result<&mut Command> {
    // JSON's arrays of strings are also TOML's.
    let runner = serde_json::to_string(&(env::current_exe()?, TASK))?;
    Ok(command.arg(format!("--config=target.'cfg(all())'.runner={runner}")))
}

/// Runs a test binary, which must succeed, and kills it once it has printed nothing for `limit`.
pub(crate) fn run(tests: &mut Command, limit: Duration, mut stdout: impl Write) -> Result<()> {
    let spawned = tests.stdout(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| process::cannot_run(tests))?;
    let mut pipe = child.stdout.take().context("the tests have no output")?;
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(len @ 1..) = pipe.read(&mut buffer)
            && sender.send(buffer[..len].to_vec()).is_ok()
        {}
    });

    let mut output = Vec::new();
    loop {
        match chunks.recv_timeout(limit) {
            Ok(chunk) => {
                stdout.write_all(&chunk).and_then(|()| stdout.flush())?;
                output.extend(chunk);
            }
            Err(RecvTimeoutError::Disconnected) => {
                process::check(tests, child.wait()?)?;
                let program = tests.get_program().display();
                let is_cut_short = is_cut_short(&String::from_utf8_lossy(&output));
                ensure!(!is_cut_short, "{program} exited before it had run all its tests");
                return Ok(());
            }
            Err(RecvTimeoutError::Timeout) => {
                child.kill().and_then(|()| child.wait())?;
                let program = tests.get_program().display();
                match &unfinished(&String::from_utf8_lossy(&output))[..] {
                    [] => bail!("{program} hung outside its tests, and was killed after {limit:?}"),
                    names => bail!("{} hung, and was killed after {limit:?}", names.join(" and ")),
                }
            }
        }
    }
}

/// Whether the harness has started and not summed up. A documentation test has no harness.
fn is_cut_short(output: &str) -> bool {
    let words: Vec<_> = output.split_whitespace().take(3).collect();
    matches!(words[..], ["running", _, "test" | "tests"]) && !output.contains("\ntest result: ")
}

/// The tests that have no result. On one thread the harness names a test as it starts, and on several
/// once it has taken a minute.
fn unfinished(output: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for line in output.lines().filter_map(|line| line.strip_prefix("test ")) {
        match (line.split_once(" has been running for "), line.split_once(" ... ")) {
            (Some((name, _)), _) | (_, Some((name, ""))) => names.push(name),
            (_, Some((finished, _))) => names.retain(|&name| name != finished),
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(script: &str) -> String {
        let limit = Duration::from_secs(2);
        run(Command::new("sh").args(["-c", script]), limit, std::io::sink())
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn a_hang_is_named_and_a_failure_stays_one() {
        let hung = error_of("printf 'test first ... ok\\ntest second ... '; exec sleep 1000");
        assert_eq!(hung, "second hung, and was killed after 2s");
        assert!(error_of("exit 101").ends_with("failed (exit status: 101)"));
    }

    #[test]
    fn an_early_exit_is_a_failure() {
        let error = error_of("printf '\\nrunning 2 tests\\ntest first ... ok\\n'");
        assert_eq!(error, "sh exited before it had run all its tests");
        assert!(!is_cut_short("\nrunning 1 test\ntest first ... ok\n\ntest result: ok.\n"));
        assert!(!is_cut_short("running on Host CPU\n"));
    }

    #[test]
    fn a_slow_test_that_finished_is_not_blamed() {
        let output = "test slow has been running for over 60 seconds\n\
                      test hung has been running for over 60 seconds\n\
                      test slow ... ok\n";
        assert_eq!(unfinished(output), ["hung"]);
    }
}
