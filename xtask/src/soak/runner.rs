//! Runs the kernels of batches, a few in each process and a process on each core. So a driver that
//! aborts or hangs fails one kernel, and one that compiles under a lock holds up no others.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::{process, watchdog};

/// Enough that opening the devices takes little of a process's time.
const KERNELS_IN_A_PROCESS: usize = 20;

/// For one kernel on all devices.
const LIMIT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Results {
    passed: usize,
    /// The command that runs each kernel that failed.
    pub(super) failed: Vec<String>,
}

impl Results {
    pub(super) fn finish(&self) -> Result<()> {
        let (failed, all) = (self.failed.len(), self.failed.len() + self.passed);
        ensure!(all > 0, "the batches hold no kernel");
        ensure!(failed == 0, "{failed} of {all} kernels failed:\n  {}", self.failed.join("\n  "));
        process::status("Passed", format!("{all} kernels"));
        Ok(())
    }
}

pub(super) fn run(batches: &[PathBuf], results: &mut Results) -> Result<()> {
    let mut jobs = Vec::new();
    for batch in batches {
        let list = process::read(Command::new(batch).args(["--list", "--format=terse", "seed_"]))?;
        let tests: Vec<_> =
            list.lines().filter_map(|it| it.strip_suffix(": test")).map(String::from).collect();
        jobs.extend(tests.chunks(KERNELS_IN_A_PROCESS).map(|tests| (batch, tests.to_vec())));
    }
    let (jobs, results) = (Mutex::new(jobs.into_iter()), Mutex::new(results));
    let next = || jobs.lock().unwrap().next();
    let work = || {
        while let Some((batch, tests)) = next() {
            let mut left = &tests[..];
            while !left.is_empty() {
                let outcomes = run_in_one_process(batch, left);
                let mut results = results.lock().unwrap();
                for (test, &passed) in left.iter().zip(&outcomes) {
                    results.passed += usize::from(passed);
                    results.failed.extend((!passed).then(|| format!("{} {test}", batch.display())));
                }
                process::status(
                    "Soaked",
                    format!("{} passed, {} failed", results.passed, results.failed.len()),
                );
                left = &left[outcomes.len()..];
            }
        }
    };
    let cores = thread::available_parallelism()?.get();
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    Ok(())
}

/// Whether each test passed, up to the one at which the process ended.
fn run_in_one_process(batch: &Path, tests: &[String]) -> Vec<bool> {
    let (mut command, mut output) = (Command::new(batch), Vec::new());
    command.args(["--test-threads=1", "--exact"]).args(tests);
    let ended = watchdog::run(&mut command, LIMIT, &mut output);
    let output = String::from_utf8_lossy(&output);
    if let Err(error) = &ended {
        eprintln!("{output}\n{error:#}");
    }
    outcomes(tests, &output, ended.is_ok())
}

/// Reads what the test runner printed. It takes tests in the order in which it lists them.
fn outcomes(tests: &[String], output: &str, succeeded: bool) -> Vec<bool> {
    let mut outcomes = Vec::new();
    for test in tests {
        let says = |word| output.contains(&format!("test {test} ... {word}\n"));
        outcomes.push(says("ok"));
        if !says("ok") && !says("FAILED") {
            break;
        }
    }
    // The process may also die after its last test.
    if !succeeded && !outcomes.contains(&false) {
        outcomes.fill(false);
    }
    outcomes
}

#[cfg(test)]
mod tests {
    use super::outcomes;

    #[test]
    fn a_crash_fails_the_running_test_and_leaves_the_rest() {
        let tests = ["a", "b", "c", "d"].map(String::from);
        let output = "test a ... ok\ntest b ... FAILED\ntest c ... ";
        assert_eq!(outcomes(&tests, output, false), [true, false, false]);
        assert_eq!(outcomes(&tests[..1], output, true), [true]);
        assert_eq!(outcomes(&tests[..1], output, false), [false]);
        assert_eq!(outcomes(&tests, "running 0 tests\n", true), [false]);
    }
}
