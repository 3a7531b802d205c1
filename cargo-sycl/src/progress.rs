//! Sends status lines over a socket, from the link steps to the top `cargo sycl` process, which has the
//! user's terminal.
//!
//! They cannot go through rustc and cargo: rustc holds a linker's output back until it ends, and cargo
//! replays a compiler's output whenever it finds the crate fresh. Progress never fails a build.

use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::shell;

/// Longer than any status line but one with an absurd kernel name, which is dropped.
const LONGEST_MESSAGE: usize = 64 * 1024;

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
    UnixDatagram::unbound().and_then(|sender| sender.send_to(bytes, socket)).is_ok()
}

/// Prints the lines that are sent to it, until it is dropped.
#[derive(Debug)]
pub(crate) struct Listener {
    folder: TempDir,
    printer: Option<JoinHandle<()>>,
}

impl Listener {
    pub(crate) fn start(verbosity: Verbosity) -> Option<Self> {
        // A socket's path is limited to about a hundred bytes, which a long `TMPDIR` exceeds.
        [std::env::temp_dir(), "/tmp".into()].into_iter().find_map(|parent| {
            let folder = TempDir::with_prefix_in("cargo-sycl", parent).ok()?;
            let mut listener = Self { folder, printer: None };
            let socket = UnixDatagram::bind(listener.socket()).ok()?;
            listener.printer = Some(thread::spawn(move || print_lines(&socket, verbosity)));
            Some(listener)
        })
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.folder.path().join("progress")
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // An empty message stops the printer, after those that wait ahead of it.
        if let Some(printer) = self.printer.take()
            && send_bytes(&self.socket(), &[])
        {
            let _ = printer.join();
        }
    }
}

fn print_lines(socket: &UnixDatagram, wanted: Verbosity) {
    let mut buffer = vec![0; LONGEST_MESSAGE];
    while let Ok(length @ 1..) = socket.recv(&mut buffer) {
        let line = serde_json::from_slice::<(Verbosity, String, String)>(&buffer[..length]);
        if let Ok((verbosity, verb, message)) = line
            && verbosity <= wanted
        {
            shell::status(&verb, &message);
        }
    }
}
