//! Vulkan's validation layer, whose messages do not fail a process by themselves.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};

use crate::process;

pub(crate) const LAYER: &str = "VK_LAYER_KHRONOS_validation";

/// Each message of the layer has one of these.
const MARKS: [&str; 3] = ["Validation Error", "Validation Warning", "Validation Performance"];

/// Whether the loader really puts the layer under `command`, which lists the devices.
pub(crate) fn is_loaded_by(command: &mut Command) -> Result<bool> {
    command.env("VK_INSTANCE_LAYERS", LAYER).env("VK_LOADER_DEBUG", "layer");
    let output = command.output().with_context(|| process::cannot_run(command))?;
    let log = String::from_utf8_lossy(&output.stderr);
    Ok(log.lines().any(|line| line.contains("Insert instance layer") && line.contains(LAYER)))
}

/// Runs `command` under the layer. It must succeed, and the layer must say nothing.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    // The layer logs to a pipe of ours, so that a test that captures a child's output hides nothing.
    let (log, log_end) = io::pipe()?;
    let log_file = format!("/proc/{}/fd/{}", std::process::id(), log_end.as_raw_fd());
    command
        .env("VK_INSTANCE_LAYERS", LAYER)
        .env("VK_KHRONOS_VALIDATION_LOG_FILENAME", log_file)
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn");
    let counter = thread::spawn(|| echo_and_count(log, io::stderr()));
    let outcome = process::run(command);
    drop(log_end);
    let messages = counter.join().ok().context("cannot read the validation layer's log")??;
    ensure!(messages == 0, "the Vulkan validation layer reported {messages} message(s), above");
    outcome
}

fn echo_and_count(log: impl Read, mut echo: impl Write) -> io::Result<usize> {
    let mut messages = 0;
    for line in BufReader::new(log).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        writeln!(echo, "{line}")?;
        messages += usize::from(MARKS.iter().any(|mark| line.contains(mark)));
    }
    Ok(messages)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Result<()> {
        run(Command::new("sh").args(["-c", script]))
    }

    #[test]
    fn a_message_fails_a_command_that_succeeds() {
        let script = "echo 'Validation Error: a drill' > $VK_KHRONOS_VALIDATION_LOG_FILENAME";
        assert!(shell(script).unwrap_err().to_string().contains("reported 1 message"));
    }

    #[test]
    fn without_a_message_the_command_decides() {
        assert!(shell("true").is_ok());
        assert!(shell("false").is_err());
    }
}
