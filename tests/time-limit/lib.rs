//! Runs a test's child process, and fails the test if the child hangs.

use std::process::{Command, Output, Stdio};
use std::time::Duration;

use process_control::{ChildExt, Control};

/// Room for a cold build on a busy machine. It is below the limit that `cargo xtask test` gives a test,
/// so that the failure names the child.
const LIMIT: Duration = Duration::from_secs(8 * 60);

/// For [`Command`].
pub trait TimeLimit {
    /// Like [`Command::output`], with no input.
    ///
    /// # Panics
    /// If the child does not start, or has not ended after eight minutes. It is killed then.
    fn output_in_time(&mut self) -> Output;
}

impl TimeLimit for Command {
    #[track_caller]
    fn output_in_time(&mut self) -> Output {
        output_within(self, LIMIT)
    }
}

#[track_caller]
fn output_within(command: &mut Command, limit: Duration) -> Output {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let output = child.and_then(|child| {
        child.controlled_with_output().time_limit(limit).terminate_for_timeout().wait()
    });
    match output {
        Ok(Some(output)) => output.into_std_lossy(),
        Ok(None) => panic!("{command:?} was killed after {limit:?}"),
        Err(error) => panic!("cannot run {command:?}: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "runs as a child of another test"]
    fn hang() {
        std::thread::sleep(LIMIT);
    }

    #[test]
    #[should_panic = "\"tests::hang\" was killed after 50ms"]
    fn a_child_that_hangs_is_named() {
        let mut child = Command::new(std::env::current_exe().unwrap());
        output_within(child.args(["--ignored", "tests::hang"]), Duration::from_millis(50));
    }
}
