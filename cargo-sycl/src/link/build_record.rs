//! Records what each program's images were built from, so that `inspect` can lower a kernel again.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Program;
use super::lowering::Request;
use crate::error::{Error, IoContext, Result};
use crate::settings::{self, Settings};
use crate::toolchain::Toolchain;
use crate::wrapper::BitcodeStore;

/// A hash of an image table. A binary holds no path of its build, so this is how the build's record is
/// found.
pub(crate) struct TableId(String);

impl TableId {
    /// Zeros around the table, as in a binary's section, do not count.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let start = bytes.iter().position(|&byte| byte != 0).unwrap_or(0);
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        Self(settings::digest(&bytes[start..end]))
    }

    fn file(&self, tools: &Path) -> PathBuf {
        tools.join(format!("build-{}.json", self.0))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct BuildRecord {
    pub(super) program: Program,
    pub(super) toolchain: Toolchain,
    pub(super) store: BitcodeStore,
}

impl BuildRecord {
    pub(super) fn save(&self, settings: &Settings, table: &[u8]) -> Result<()> {
        let file = TableId::of(table).file(&settings.tools);
        fs::write(&file, serde_json::to_vec(self)?).while_trying("write", file)
    }

    /// Looks in the target folder that `binary` is in, for a build by this very executable.
    pub(crate) fn find(binary: &Path, table: &TableId) -> Result<Self> {
        let path = binary.canonicalize().while_trying("find", binary)?;
        for target in path.ancestors().skip(1) {
            let file = table.file(&settings::tools_folder(&target.join(settings::BUILD_FOLDER))?);
            if let Ok(text) = fs::read(file) {
                return Ok(serde_json::from_slice(&text)?);
            }
        }
        Err(Error::NoBuild(binary.into()))
    }

    pub(crate) fn request(&self) -> Result<Request> {
        self.program.request(&self.toolchain, self.store.bitcode()?)
    }
}
