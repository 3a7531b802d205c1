//! All that differs between the systems on which `cargo sycl` runs.

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
compile_error!("cargo-sycl runs only on Linux, macOS and Windows");

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(unix)]
mod unix;

/// What to tell users of this system to install.
pub(crate) use self::system::ADVICE;
/// Where datagrams to a [`Receiver`] are sent, by any process of this user.
pub(crate) use self::system::Address;
/// The most bytes that a child's command line is sure to hold.
pub(crate) use self::system::LONGEST_COMMAND_LINE;
/// The receiving end of a channel of datagrams.
pub(crate) use self::system::Receiver;
/// Makes a path into another name for an executable, and returns the name to run.
pub(crate) use self::system::alias;
/// Lets this process crash without a dialog, which would wait for the user.
pub(crate) use self::system::crash_quietly;
/// Has a command take this process's place. If the system cannot do that, it waits for the command.
pub(crate) use self::system::exec;
/// Ends this process as a child ended, if an [`ExitCode`](std::process::ExitCode) cannot say how.
pub(crate) use self::system::exit_abnormally_like;
/// The program that a name stands for on `PATH`, and not one that lies beside this executable.
pub(crate) use self::system::on_path;
/// Runs a command and waits for it. An interrupt is left to the child, and if this process is told to end, so is the
/// child.
pub(crate) use self::system::run;
/// Sends a datagram to an [`Address`].
pub(crate) use self::system::send;
/// Calls a function on a stack of 8 MiB, which LLVM's recursive passes expect of a main thread.
pub(crate) use self::system::with_main_stack;

/// Help text and commands. `None` where the system has no such thing.
#[derive(Debug)]
pub(crate) struct Advice {
    pub(crate) cuda: Option<&'static str>,
    pub(crate) level_zero: Option<&'static str>,
    pub(crate) vulkan: &'static str,
    /// The command that installs rustup with this release of Rust.
    pub(crate) install_rustup: fn(release: &str) -> String,
    /// The command that installs LLVM in this major version or a later one, where rustc may come without it.
    pub(crate) install_llvm: Option<fn(major: u32) -> String>,
    /// The file name of the LLVM library of this major version.
    pub(crate) llvm_library: fn(major: u32) -> String,
}
