//! Compiles with a Vulkan driver, in a child process, so that a crash or a hang loses only one image.
//!
//! The child reads cases from its input, each after its length. It answers each with a line of its output, which the
//! driver may write to as well.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sycl_backend_vulkan::offline;
use sycl_hal::{Device, DeviceInfo, Error};

use crate::case::Case;
use crate::outcome::Outcome;

/// Starts each of the child's answers.
const MARK: &str = "compile-images: ";

/// RADV prints this for what it cannot compile, and may then report success.
const COMPLAINT: &str = "ACO ERROR";

/// A child that has opened its device.
pub(crate) struct Worker {
    child: Child,
    answers: Receiver<String>,
    /// The device and its driver.
    pub(crate) name: String,
}

impl Worker {
    /// Runs `command`, which must call [`serve`].
    pub(crate) fn start(command: &mut Command, limit: Duration) -> Result<Self> {
        // With one pipe for both outputs, a driver's complaint comes before the answer.
        let (output, writer) = io::pipe()?;
        let child =
            command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn();
        // The command holds the pipe open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let child = child.with_context(|| format!("cannot run {command:?}"))?;
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            let mut has_complained = false;
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                has_complained |= line.starts_with(COMPLAINT);
                match line.split_once(MARK) {
                    Some(_) if has_complained => _ = sender.send(format!("failed {COMPLAINT}")),
                    Some((_, answer)) => _ = sender.send(answer.to_owned()),
                    None => eprintln!("{line}"),
                }
            }
        });
        let mut worker = Self { child, answers, name: String::new() };
        match worker.answer(limit) {
            Ok(name) => worker.name = name,
            Err(reason) => bail!("no device was opened: {reason}"),
        }
        Ok(worker)
    }

    /// After [`Outcome::Failed`], the worker is of no more use.
    pub(crate) fn compile(&mut self, case: &Case, limit: Duration) -> Result<Outcome> {
        let bytes = postcard::to_allocvec(case)?;
        let input = self.child.stdin.as_mut().expect("it is piped");
        // If the child has ended, the lack of an answer says how.
        let _ = input.write_all(&[&bytes.len().to_le_bytes(), &bytes[..]].concat());
        let answer = self.answer(limit).unwrap_or_else(|reason| format!("failed {reason}"));
        Ok(match answer.split_once(' ') {
            None if answer == "compiled" => Outcome::Compiled,
            Some(("refused", lack)) => Outcome::Refused(lack.into()),
            Some(("failed", reason)) => Outcome::Failed(reason.into()),
            _ => bail!("the child answered `{answer}`"),
        })
    }

    /// The child's next answer, or why there is none.
    fn answer(&mut self, limit: Duration) -> Result<String, String> {
        self.answers.recv_timeout(limit).map_err(|error| match error {
            RecvTimeoutError::Timeout => format!("over {limit:?}"),
            RecvTimeoutError::Disconnected => match self.child.wait() {
                Ok(status) => format!("the process ended with {status}"),
                Err(error) => error.to_string(),
            },
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The child's side. It returns at the end of its input.
pub(crate) fn serve(fuses_fma: bool) -> Result<()> {
    let (info, device) = offline::open(fuses_fma)?;
    println!("{MARK}{} ({})", info.name, info.driver);
    let (mut input, mut length) = (io::stdin().lock(), 0usize.to_le_bytes());
    while input.read_exact(&mut length).is_ok() {
        let mut bytes = vec![0; usize::from_le_bytes(length)];
        input.read_exact(&mut bytes)?;
        match load(&info, &*device, &postcard::from_bytes(&bytes)?) {
            Outcome::Compiled => println!("{MARK}compiled"),
            Outcome::Refused(lack) => println!("{MARK}refused {lack}"),
            Outcome::Failed(reason) => println!("{MARK}failed {}", reason.replace('\n', " ")),
        }
    }
    Ok(())
}

/// Checks what the runtime would, and calls the back end.
fn load(info: &DeviceInfo, device: &dyn Device, case: &Case) -> Outcome {
    if let Some(lack) = case.lack(info.features) {
        return Outcome::Refused(lack);
    }
    let Some(source) = case.source(info.local_memory) else {
        return Outcome::too_little_local_memory();
    };
    let room = device.private_memory(source.group_size);
    if room.is_some_and(|room| case.image.private_bytes() > room) {
        return Outcome::Refused("private memory".into());
    }
    match device.load(&source) {
        Ok(_) => Outcome::Compiled,
        Err(Error::Unavailable(lack)) => Outcome::Refused(lack),
        Err(error) => Outcome::Failed(error.to_string()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use sycl_hal::abi::table::{Image, ImageFormat};

    use super::*;

    /// What becomes of an image in a child that opens a device, and then runs `script`.
    fn outcome_of(script: &str) -> Outcome {
        let script = format!("echo '{MARK}a GPU'; {script}");
        let mut shell = Command::new("sh");
        let mut worker = Worker::start(shell.args(["-c", &script]), Duration::MAX).unwrap();
        assert_eq!(worker.name, "a GPU");
        let image = Image::new(ImageFormat::SpirvVulkan, Vec::new(), Vec::new());
        let case = Case::new("empty".into(), image, [1; 3], 0, Vec::new());
        worker.compile(&case, Duration::from_secs(1)).unwrap()
    }

    #[test]
    fn a_crash_a_hang_and_a_complaint_are_failures() {
        let script = format!("echo '{COMPLAINT}:' >&2; echo '{MARK}compiled'");
        assert_eq!(outcome_of(&script), Outcome::Failed(COMPLAINT.into()));
        let Outcome::Failed(reason) = outcome_of("kill -KILL $$") else { panic!() };
        assert!(reason.contains("SIGKILL"), "{reason}");
        assert_eq!(outcome_of("exec sleep 1000"), Outcome::Failed("over 1s".into()));
        assert_eq!(outcome_of(&format!("echo 'a log{MARK}compiled'")), Outcome::Compiled);
    }
}
