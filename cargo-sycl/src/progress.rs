//! Sends status lines over a socket, from the link steps to the top `cargo sycl` process, which has the
//! user's terminal.
//!
//! They cannot go through rustc and cargo: rustc holds a linker's output back until it ends, and cargo
//! replays a compiler's output whenever it finds the crate fresh. Progress never fails a build.

use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};

use crate::os::{self, Address, Receiver};
use crate::shell;

/// Longer than any status line but one with an absurd kernel name, which is dropped.
const LONGEST_MESSAGE: usize = 64 * 1024;

/// The message that stops the printer, after those that wait ahead of it.
const STOP: &[u8] = b"stop";

/// Cargo's `--quiet` and `--verbose`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Sends a line that is shown from `verbosity` up.
pub(crate) fn send(socket: Option<&Path>, verbosity: Verbosity, verb: &str, message: &str) {
    if let (Some(socket), Ok(bytes)) = (socket, serde_json::to_vec(&(verbosity, verb, message))) {
        send_bytes(socket, &bytes);
    }
}

fn send_bytes(socket: &Path, bytes: &[u8]) -> bool {
    bytes.len() <= LONGEST_MESSAGE && os::send(socket, bytes).is_ok()
}

/// Prints the lines that are sent to it, until it is dropped.
#[derive(Debug)]
pub(crate) struct Listener {
    address: Address,
    printer: Option<JoinHandle<()>>,
}

impl Listener {
    pub(crate) fn start(verbosity: Verbosity) -> Option<Self> {
        let (receiver, address) = Receiver::bind()?;
        let printer = thread::spawn(move || print_lines(&receiver, verbosity));
        Some(Self { address, printer: Some(printer) })
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.address.path()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(printer) = self.printer.take()
            && send_bytes(&self.socket(), STOP)
        {
            let _ = printer.join();
        }
    }
}

fn print_lines(receiver: &Receiver, wanted: Verbosity) {
    let mut buffer = vec![0; LONGEST_MESSAGE];
    while let Ok(length @ 1..) = receiver.receive(&mut buffer)
        && buffer[..length] != *STOP
    {
        let line = serde_json::from_slice::<(Verbosity, String, String)>(&buffer[..length]);
        if let Ok((verbosity, verb, message)) = line
            && verbosity <= wanted
        {
            shell::status(&verb, &message);
        }
    }
}
