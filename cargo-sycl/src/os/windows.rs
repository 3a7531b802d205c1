//! Windows.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::sync::LazyLock;
use std::{env, panic, ptr, thread};

use tempfile::NamedTempFile;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Mailslots::CreateMailslotW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, INFINITE};
use windows_sys::core::BOOL;

use super::Advice;

pub(crate) const ADVICE: Advice = Advice {
    cuda: Some("for an NVIDIA GPU, install NVIDIA's driver; no toolkit is needed"),
    level_zero: Some("for an Intel GPU, install Intel's graphics driver, which has Level Zero"),
    vulkan: "for any other GPU, install its vendor's driver, which has Vulkan; no SDK is needed",
    install_rustup: |release| {
        format!("winget install Rustlang.Rustup --custom \"--default-toolchain {release}\"")
    },
    // That is the newest release, which reads the bitcode of every rustc.
    install_llvm: Some(|_| "winget install LLVM.LLVM".into()),
    llvm_library: |_| "LLVM-C.dll".into(),
};

/// The limit is 32,767 characters, after quoting.
pub(crate) const LONGEST_COMMAND_LINE: usize = 16 << 10;

pub(crate) fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    run(command)
}

pub(crate) fn run(command: &mut Command) -> io::Result<ExitStatus> {
    // The console sends these to the child as well. A null handler would have the child ignore them too.
    extern "system" fn ignore_interrupt(event: u32) -> BOOL {
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    let ignore_interrupts = |ignore: bool| {
        // SAFETY: the handler touches nothing, so any thread may call it.
        unsafe { SetConsoleCtrlHandler(Some(ignore_interrupt), ignore.into()) };
    };

    ignore_interrupts(true);
    end_descendants_with_this_process(true);
    let status = command.status();
    // What the child has left running on purpose, such as sccache's server, is spared.
    end_descendants_with_this_process(false);
    ignore_interrupts(false);
    status
}

/// No process can catch its own termination, so the system does this, when it closes their job object. A process that
/// may not have a job can still build.
fn end_descendants_with_this_process(end: bool) {
    static JOB: LazyLock<Option<OwnedHandle>> = LazyLock::new(|| {
        // SAFETY: both arguments may be null, and the result is null or a new handle.
        let job =
            unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
        let job = OwnedHandle::try_from(job).ok()?;
        // SAFETY: both handles are open.
        let has_joined =
            unsafe { AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()) };
        (has_joined != 0).then_some(job)
    });
    let Some(job) = &*JOB else { return };
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_BREAKAWAY_OK | if end { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the handle is open, and the structure is that of the class.
    unsafe {
        SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)
    };
}

/// An exit code has 32 bits, and that of a crash is an `NTSTATUS`.
pub(crate) fn exit_abnormally_like(status: ExitStatus) {
    if let Some(code) = status.code().filter(|&code| u8::try_from(code).is_err()) {
        process::exit(code);
    }
}

pub(crate) fn crash_quietly() {
    // SAFETY: this only sets flags of the process.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
}

/// The main thread has 1 MiB.
pub(crate) fn with_main_stack<T: Send>(main: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("main".into()).stack_size(8 << 20);
        let thread = thread.spawn_scoped(scope, main).expect("a new process can start one thread");
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

/// [`Command`] would look in this executable's folder first, and find rustup's proxy there whatever `PATH` says.
pub(crate) fn on_path(program: &Path) -> io::Result<PathBuf> {
    if program.components().nth(1).is_some() {
        return Ok(program.into());
    }
    let name =
        if is_runnable(program) { program.into() } else { program.with_added_extension("exe") };
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = env::split_paths(&path).map(|folder| folder.join(&name));
    let found = files.find(|file| *file != name && file.is_file());
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on `PATH`"))
}

fn is_runnable(program: &Path) -> bool {
    let extension = program.extension().unwrap_or_default();
    ["exe", "bat", "cmd"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Makes a copy. A symbolic link needs a privilege, and a hard link cannot be deleted while any of the file's names
/// is running.
pub(crate) fn alias(executable: &Path, link: &Path) -> io::Result<PathBuf> {
    let copy = if is_runnable(link) {
        link.with_extension("exe")
    } else {
        link.with_added_extension("exe")
    };
    if copy.exists() {
        return Ok(copy);
    }
    // Another process may be making the same copy, or running it already.
    let partial = NamedTempFile::new_in(link.parent().unwrap_or(link))?.into_temp_path();
    fs::copy(executable, &partial)?;
    match partial.persist_noclobber(&copy) {
        Err(failure) if !copy.exists() => Err(failure.error),
        _ => Ok(copy),
    }
}

/// The name of a mailslot.
#[derive(Debug)]
pub(crate) struct Address(String);

impl Address {
    pub(crate) fn path(&self) -> PathBuf {
        PathBuf::from(&self.0)
    }
}

#[derive(Debug)]
pub(crate) struct Receiver(File);

impl Receiver {
    pub(crate) fn bind() -> Option<(Self, Address)> {
        let random = RandomState::new().hash_one(process::id());
        let name = format!(r"\\.\mailslot\cargo-sycl-{random:016x}");
        let wide: Vec<_> = name.encode_utf16().chain([0]).collect();
        // SAFETY: the name ends in a nul, and the result is invalid or a new handle.
        let handle = unsafe {
            HandleOrInvalid::from_raw_handle(CreateMailslotW(
                wide.as_ptr(),
                0,
                INFINITE,
                ptr::null(),
            ))
        };
        Some((Self(OwnedHandle::try_from(handle).ok()?.into()), Address(name)))
    }

    pub(crate) fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0).read(buffer)
    }
}

pub(crate) fn send(address: &Path, datagram: &[u8]) -> io::Result<()> {
    File::options().write(true).open(address)?.write_all(datagram)
}
