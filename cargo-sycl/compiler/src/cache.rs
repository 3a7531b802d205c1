//! The on-disk cache of compiled kernels, keyed by a hash of their simplified IR. An I/O error is
//! only a cache miss.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sycl_abi::table::{ImageFormat, VERSION, Variant};
use xxhash_rust::xxh3::xxh3_128;

use crate::llvm;

/// The cache file of one kernel: a checksum, then its serialised variants.
pub(crate) struct Entry(PathBuf);

impl Entry {
    /// `code` is everything about the kernel that its images depend on.
    pub(crate) fn new(directory: &Path, formats: &[ImageFormat], code: &str) -> Self {
        let key = format!(
            "{VERSION} {} {} {formats:?}\n{code}",
            env!("CARGO_PKG_VERSION"),
            llvm::version()
        );
        Self(directory.join(format!("{:032x}", xxh3_128(key.as_bytes()))))
    }

    /// Also sets the file's modification time, by which the cache's owner evicts entries.
    pub(crate) fn read(&self) -> Option<Vec<Variant>> {
        let file = std::fs::read(&self.0).ok()?;
        let _ = File::options()
            .write(true)
            .open(&self.0)
            .and_then(|it| it.set_modified(SystemTime::now()));
        let (checksum, contents) = file.split_first_chunk()?;
        (u128::from_le_bytes(*checksum) == xxh3_128(contents))
            .then(|| postcard::from_bytes(contents).ok())?
    }

    /// Writes the file atomically, so concurrent builds never see a partial one. `None` on an I/O
    /// error.
    pub(crate) fn write(&self, variants: &[Variant]) -> Option<()> {
        let (directory, contents) = (self.0.parent()?, postcard::to_allocvec(variants).ok()?);
        std::fs::create_dir_all(directory).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(directory).ok()?;
        file.write_all(&[&xxh3_128(&contents).to_le_bytes(), &contents[..]].concat()).ok()?;
        file.persist(&self.0).ok().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_intact_entry_for_the_same_code_and_targets_is_found() {
        crate::testing::parse("");
        let directory = tempfile::tempdir().unwrap();
        let entry = |formats: &[_], code| Entry::new(directory.path(), formats, code);
        let variant = Variant {
            guard: None,
            can_fail: true,
            local_bytes: 128,
            specialised: vec![8],
            ..Variant::default()
        };
        let written = entry(&[ImageFormat::Ptx], "a");
        written.write(std::slice::from_ref(&variant)).unwrap();
        let file = File::options().write(true).open(&written.0).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(entry(&[ImageFormat::Ptx], "a").read(), Some(vec![variant]));
        assert_ne!(file.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
        assert_eq!(entry(&[ImageFormat::Ptx], "b").read(), None);
        assert_eq!(entry(&[ImageFormat::SpirvVulkan], "a").read(), None);

        let mut bytes = std::fs::read(&written.0).unwrap();
        bytes[19] ^= 1;
        std::fs::write(&written.0, bytes).unwrap();
        assert_eq!(written.read(), None);
    }
}
