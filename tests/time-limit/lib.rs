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
    #[should_panic = "\"sleep\" \"1000\" was killed after 50ms"]
    fn a_child_that_hangs_is_named() {
        output_within(Command::new("sleep").arg("1000"), Duration::from_millis(50));
    }
}
