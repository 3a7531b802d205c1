//! The settings that the top `cargo sycl` process passes to the rustc and linker wrappers, in the
//! environment.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sycl_abi::table::ImageFormat;

use crate::error::{Error, IoContext, Result};
use crate::toolchain::Toolchain;
use crate::{role, targets};

/// Holds [`Settings`] as JSON.
pub(crate) const VARIABLE: &str = "CARGO_SYCL_SETTINGS";

/// Holds [`Settings::stamp`]. Cargo is told that each program with kernels depends on it.
pub(crate) const STAMP_VARIABLE: &str = "CARGO_SYCL_STAMP";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) toolchain: Toolchain,
    /// A folder that only this build of the executable uses, for its aliases and its cache of
    /// images.
    pub(crate) tools: PathBuf,
    /// `--targets`, which overrides every package's own.
    pub(crate) targets: Option<Vec<ImageFormat>>,
    /// `SYCL_DUMP`, made absolute.
    pub(crate) dump: Option<PathBuf>,
    /// `--line-info`.
    pub(crate) lines: bool,
    /// Whether local libraries are lowered too, only for their errors.
    pub(crate) check_libraries: bool,
    /// The wrapper that the user has configured.
    pub(crate) rustc_wrapper: Option<PathBuf>,
    /// The rustdoc that cargo would have run.
    pub(crate) rustdoc: PathBuf,
    /// The socket that takes progress.
    pub(crate) progress: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn inherited() -> Result<Self> {
        from_variable(VARIABLE)
    }

    /// Changes whenever the same bitcode must be lowered and linked again.
    pub(crate) fn stamp(&self) -> String {
        digest((
            self.tools.file_name(),
            &self.toolchain.identity,
            &self.targets,
            &self.dump,
            self.lines,
        ))
    }

    /// The images that the programs of the package with this manifest get.
    pub(crate) fn formats(&self, manifest: &Path) -> Result<Vec<ImageFormat>> {
        self.targets.clone().map_or_else(|| targets::of_package(manifest), Ok)
    }
}

/// The folder of a build's intermediate files, in cargo's own.
pub(crate) const BUILD_FOLDER: &str = "sycl";

/// [`Settings::tools`] for a build in `root`. No other build of this executable has the same.
pub(crate) fn tools_folder(root: &Path) -> Result<PathBuf> {
    let path = role::executable()?;
    let file = fs::metadata(&path).while_trying("read", &path)?;
    let digest = digest((&path, file.len(), file.modified().ok()));
    Ok(root.join("cargo-sycl").join(format!("{}-{digest}", env!("CARGO_PKG_VERSION"))))
}

/// Reads the JSON that a process above this one left in `variable`.
pub(crate) fn from_variable<T: DeserializeOwned>(variable: &'static str) -> Result<T> {
    let text = env::var(variable).map_err(|_| Error::OutsideBuild(variable))?;
    Ok(serde_json::from_str(&text)?)
}

pub(crate) fn digest(value: impl std::hash::Hash) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}
