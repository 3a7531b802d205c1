//! Checks an untested toolchain once, by compiling and running the [`sample`].

use std::fs;
use std::path::Path;

use super::Toolchain;
use crate::error::{Error, IoContext, Result};
use crate::progress::{self, Verbosity};
use crate::sample;

impl Toolchain {
    /// Refuses an untested toolchain that gets the sample wrong. A pass is remembered in `folder`. A
    /// refusal is not, since its cause may be a full disk.
    pub(crate) fn verify(&self, folder: &Path, socket: Option<&Path>) -> Result<()> {
        let passed = folder.join(format!("passed-{}", self.identity));
        if self.is_tested || passed.exists() {
            return Ok(());
        }
        let message = format!("{self} on a sample, since they are new to this cargo-sycl");
        progress::send(socket, Verbosity::Normal, "Checking", &message);
        self.try_sample()?;
        fs::create_dir_all(folder).while_trying("create", folder)?;
        fs::write(&passed, format!("{self}\n")).while_trying("write", &passed)
    }

    /// Returns the sample's images, if they are right.
    pub(crate) fn try_sample(&self) -> Result<Vec<u8>> {
        sample::build(self)?.map_err(|fault| Error::Toolchain {
            reason: format!("{self} cannot be used, since a sample kernel fails: {fault}"),
            help: match self.is_tested {
                true => crate::report::OUR_BUG.into(),
                false => self.advice(),
            },
        })
    }
}
