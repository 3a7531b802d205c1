//! What Linux and macOS share.

use std::os::unix::net::UnixDatagram;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, io};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

use super::system::enlarge_buffers;

/// Half of macOS's limit, which is the lower, and which the environment counts against too.
pub(crate) const LONGEST_COMMAND_LINE: usize = 512 << 10;

pub(crate) fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    Err(command.exec())
}

pub(crate) fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in signals.wait() {
            // The terminal sends an interrupt or a quit to the child as well.
            if let (SIGHUP | SIGTERM, Some(signal)) = (signal, Signal::from_named_raw(signal)) {
                kill_process(Pid::from_child(&child), signal)?;
            }
        }
    }
}

pub(crate) fn exit_abnormally_like(status: ExitStatus) {
    if let Some(signal) = status.signal() {
        // If this returns, the caller reports a failure.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

pub(crate) fn crash_quietly() {}

pub(crate) fn with_main_stack<T: Send>(main: impl FnOnce() -> T + Send) -> T {
    main()
}

/// [`Command`] looks only on `PATH` anyway.
pub(crate) fn on_path(program: &Path) -> io::Result<PathBuf> {
    Ok(program.into())
}

pub(crate) fn alias(executable: &Path, link: &Path) -> io::Result<PathBuf> {
    match std::os::unix::fs::symlink(executable, link) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(link.into()),
    }
}

/// The folder of a socket.
#[derive(Debug)]
pub(crate) struct Address(TempDir);

impl Address {
    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("progress")
    }
}

#[derive(Debug)]
pub(crate) struct Receiver(UnixDatagram);

impl Receiver {
    pub(crate) fn bind() -> Option<(Self, Address)> {
        // A socket's path is limited to about a hundred bytes, which a long `TMPDIR` exceeds.
        [env::temp_dir(), "/tmp".into()].into_iter().find_map(|parent| {
            let address = Address(TempDir::with_prefix_in("cargo-sycl", parent).ok()?);
            let socket = UnixDatagram::bind(address.path()).ok()?;
            enlarge_buffers(&socket);
            Some((Self(socket), address))
        })
    }

    pub(crate) fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.recv(buffer)
    }
}

pub(crate) fn send(address: &Path, datagram: &[u8]) -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    enlarge_buffers(&socket);
    socket.send_to(datagram, address).map(drop)
}

pub(super) fn install_rustup(release: &str) -> String {
    format!("curl -sSf https://sh.rustup.rs | sh -s -- --default-toolchain {release}")
}
