//! The command's errors, each with its help text. Errors in kernels are the compiler's diagnostics
//! instead.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use sycl_abi::table::TableError;
use sycl_compiler::LlvmLibraryError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("`cargo sycl` has no command `{0}`")]
    UnknownCommand(String),
    #[error("`{0}` needs a value")]
    MissingValue(&'static str),
    #[error("unknown target `{0}`")]
    UnknownTarget(String),
    #[error("the list of targets is empty")]
    NoTargets,
    #[error("`[package.metadata.sycl]` in {} is not valid: {reason}", manifest.display())]
    Metadata { manifest: PathBuf, reason: String },
    #[error("there is no Cargo project in `{}` or any folder above it", .0.display())]
    NoProject(PathBuf),
    #[error("{0}")]
    Project(String),
    #[error("`{command}` failed: {output}")]
    Tool { command: String, output: String },
    #[error("{reason}")]
    Toolchain { reason: String, help: String },
    #[error(transparent)]
    Llvm(#[from] LlvmLibraryError),
    #[error("kernels cannot be embedded in a program for `{0}`")]
    Platform(String),
    #[error("the linker `{}` is not on PATH", .0.display())]
    NoLinker(PathBuf),
    #[error("the crate `{name}` is linked in, but its bitcode is missing from {}", folder.display())]
    NoBitcode { name: String, folder: PathBuf },
    #[error("`{}` is not an executable or a library", .0.display())]
    NotBinary(PathBuf),
    #[error("`{}` holds no kernel images", .0.display())]
    NoTable(PathBuf),
    #[error("{0}")]
    NoSuchImage(String),
    #[error("the kernel has no stage `{0}`")]
    NoSuchStage(String),
    #[error("cannot find the bitcode that `{}` was built from", .0.display())]
    NoBuild(PathBuf),
    #[error("`{}` exists already", .0.display())]
    OutputExists(PathBuf),
    #[error("a bundle cannot hold a launch on the `{0}` device, which has no driver")]
    NotReplayable(&'static str),
    #[error("the program ended ({status}) before launch {launch} of `{kernel}` reached a driver")]
    NotLaunched { kernel: String, launch: u64, status: ExitStatus },
    #[error("the bundle `{}` is of version {}, which this release does not know", .0.display(), .1)]
    BundleVersion(PathBuf, u64),
    #[error("the bundle `{}` is damaged: {}", .0.display(), .1)]
    DamagedBundle(PathBuf, String),
    #[error("the bundle's values cannot be traced: {0}")]
    NoTrace(String),
    #[error("`{}` is not a trace of this bundle's image", .0.display())]
    TraceMismatch(PathBuf),
    #[error(
        "the program's profile is of version {0}, which this release does not read: upgrade {1}"
    )]
    ProfileVersion(u32, &'static str),
    #[error("{0}")]
    NoDevice(String),
    #[error(transparent)]
    Driver(#[from] sycl_hal::Error),
    #[error(transparent)]
    Mask(#[from] sycl_hal::MaskError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error("cannot write the object file that holds the kernels: {0}")]
    Object(#[from] object::write::Error),
    #[error("this step of `cargo sycl` was started outside a build: {0} is not set")]
    OutsideBuild(&'static str),
    #[error("the steps of `cargo sycl` cannot exchange a message: {0}")]
    Message(#[from] serde_json::Error),
    #[error("cannot {action} `{}`: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
}

impl Error {
    /// What the user can do.
    pub(crate) fn help(&self) -> Option<&str> {
        Some(match self {
            Self::UnknownCommand(_) => "`cargo sycl --help` lists the commands",
            Self::UnknownTarget(_) | Self::NoTargets => {
                "the targets are `nvptx`, `spirv` and `cpu`, as in `--targets nvptx,spirv`; their parts \
                 are `spirv-vulkan`, `spirv-kernel`, `cpu-sse2`, `cpu-avx2`, `cpu-avx512` and `cpu-neon`"
            }
            Self::Metadata { .. } => {
                "its one key is a list, as in `targets = [\"nvptx\", \"spirv\"]`; \
                 the targets are `nvptx`, `spirv` and `cpu`"
            }
            Self::NoProject(_) => {
                "run this in a project's folder, name one with `--manifest-path`, \
                 or start one with `cargo sycl new`"
            }
            Self::Toolchain { help, .. } => help,
            Self::Platform(_) => {
                "programs with kernels are for Linux or macOS on x86-64 or AArch64, or for Windows on x86-64"
            }
            Self::NoLinker(name) if name.ends_with("link.exe") => {
                "install Visual Studio's build tools for C++, or name another `linker` in cargo's configuration"
            }
            Self::NoLinker(_) => "install it, or name another `linker` in cargo's configuration",
            Self::NoBitcode { .. } => {
                "run `cargo clean` and build again; every crate must be compiled by `cargo sycl`, \
                 not supplied as a prebuilt rlib"
            }
            Self::NoTable(_) => "build it with `cargo sycl build`; plain cargo makes no images",
            Self::NoSuchImage(_) => "`cargo sycl inspect` with only the binary lists what it holds",
            Self::NoSuchStage(_) => "`--stages` lists them",
            Self::NoBuild(_) => {
                "build it again with this `cargo sycl`, and inspect it in the target folder; \
                 or build with `SYCL_DUMP=FOLDER`, which writes every stage there"
            }
            Self::OutputExists(_) => "remove it, or name another folder with `--output`",
            Self::NotReplayable(_) => "choose another device with `SYCL_DEVICE`",
            Self::NotLaunched { .. } => {
                "the host device has no driver, so choose another with `SYCL_DEVICE`; \
                 the program's own arguments go after `--`"
            }
            Self::BundleVersion(..) => "update cargo-sycl",
            Self::DamagedBundle(..) => {
                "get another copy, or record it again with `cargo sycl repro`"
            }
            Self::TraceMismatch(_) => "write one with `cargo sycl replay --save-trace`",
            Self::NoDevice(_) => "`cargo sycl devices` lists the devices, and `--device` names one",
            _ => return None,
        })
    }
}

/// Names the file in an I/O error.
pub(crate) trait IoContext<T> {
    /// The error reads "cannot `action` `path`".
    fn while_trying(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn while_trying(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.as_ref().into(), source })
    }
}
