//! A disk cache of the binaries that drivers compile, shared by all of a user's processes.
//!
//! An entry is named by a hash of all that the driver was given, and holds a hash of its name and its
//! binary, then the binary. It is written under another name and renamed, so no lock is needed. One that
//! is damaged, or that the driver rejects, is compiled and written again. No fault of the cache is an
//! error: it only costs time.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;
use std::{cmp, env};

use xxhash_rust::xxh3::Xxh3;

use crate::{DeviceInfo, Result, os};

/// Ends the name of each entry, and changes with their layout.
const EXTENSION: &str = "kernel-1";

/// Beyond this, the entries that were used least recently are removed.
const CAPACITY: u64 = 512 << 20;

/// The compiled kernels of one device.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    /// The device's name and driver, which are part of every key.
    device: String,
    capacity: u64,
    /// Bytes that may be written before the folder's size is checked again.
    bytes_until_trim: AtomicU64,
}

impl Cache {
    /// The environment variable that names the folder, or is `off`.
    pub const VARIABLE: &str = "SYCL_CACHE";

    /// The user's cache for this device, unless they want none or have no home.
    pub fn of(device: &DeviceInfo) -> Option<Self> {
        let folder = match env::var_os(Self::VARIABLE).filter(|value| !value.is_empty()) {
            Some(word) if word.eq_ignore_ascii_case("off") => return None,
            Some(folder) => std::path::absolute(folder).ok()?,
            None => dirs::cache_dir()?.join("sycl-rust"),
        };
        Some(Self::new(folder, format!("{}\0{}", device.name, device.driver), CAPACITY))
    }

    fn new(folder: PathBuf, device: String, capacity: u64) -> Self {
        Self { folder, device, capacity, bytes_until_trim: AtomicU64::new(0) }
    }

    /// Calls `load` with the cached binary for `inputs`. On a miss or a failure it calls `compile`, and
    /// stores the binary if that gives one. `inputs` is all that the driver's compiler depends on,
    /// besides the device.
    pub fn get<T>(
        &self,
        inputs: &[&[u8]],
        load: impl FnOnce(&[u8]) -> Result<T>,
        compile: impl FnOnce() -> Result<(T, Option<Vec<u8>>)>,
    ) -> Result<T> {
        let key = hash(&[&[self.device.as_bytes()], inputs].concat());
        let file = self.folder.join(format!("{:032x}.{EXTENSION}", u128::from_le_bytes(key)));
        let loaded = read(&file, &key).and_then(|binary| load(&binary).map_err(io::Error::other));
        match loaded {
            Ok(kernel) => {
                tracing::debug!(?file, "loaded from the cache");
                return Ok(kernel);
            }
            Err(cause) => tracing::debug!(?file, %cause, "not in the cache"),
        }
        let (kernel, binary) = compile()?;
        if let Some(Err(cause)) = binary.map(|binary| self.write(&file, &key, &binary)) {
            tracing::warn!(?file, %cause, "cannot keep a compiled kernel");
        }
        Ok(kernel)
    }

    fn write(&self, file: &Path, key: &[u8], binary: &[u8]) -> io::Result<()> {
        // Entries are native code, so nobody else may write them.
        os::create_private_folder(&self.folder)?;
        let nonce = RandomState::new().hash_one(());
        let temporary = file.with_extension(format!("{nonce:x}.{EXTENSION}"));
        let written =
            File::create_new(&temporary)?.write_all(&[&hash(&[key, binary]), binary].concat());
        written
            .and_then(|()| fs::rename(&temporary, file))
            .inspect_err(|_| _ = fs::remove_file(&temporary))?;

        let spend = |left: u64| left.checked_sub(binary.len() as u64);
        if self.bytes_until_trim.try_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_err() {
            self.bytes_until_trim.store(self.capacity / 8, Ordering::Relaxed);
            // This includes the temporary files of killed processes.
            let is_entry = |file: &Path| file.extension().is_some_and(|it| it == EXTENSION);
            trim_folder(&self.folder, self.capacity, is_entry)?;
        }
        Ok(())
    }
}

/// Removes the files in `folder` that were modified longest ago, until the rest have at most `capacity`
/// bytes. Only those for which `is_entry` holds are counted or removed.
pub fn trim_folder(
    folder: &Path,
    capacity: u64,
    is_entry: impl Fn(&Path) -> bool,
) -> io::Result<()> {
    let entries = folder.read_dir()?.flatten().filter_map(|entry| {
        let (file, metadata) = (entry.path(), entry.metadata().ok()?);
        let used = cmp::Reverse(metadata.modified().ok()?);
        is_entry(&file).then_some((used, metadata.len(), file))
    });
    let (mut entries, mut total) = (entries.collect::<Vec<_>>(), 0);
    entries.sort_unstable();
    for (_, bytes, file) in entries {
        total += bytes;
        if total > capacity {
            // Another process may be trimming too.
            let _ = fs::remove_file(file);
        }
    }
    Ok(())
}

fn hash(parts: &[&[u8]]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128().to_le_bytes()
}

/// The binary in an entry, if it is whole. A driver may crash on one that is not.
fn read(path: &Path, key: &[u8]) -> io::Result<Vec<u8>> {
    let (mut file, mut check, mut binary) = (File::open(path)?, [0; 16], Vec::new());
    file.read_exact(&mut check)?;
    file.take(CAPACITY).read_to_end(&mut binary)?;
    if check != hash(&[key, &binary]) {
        return Err(io::Error::other("the entry is damaged"));
    }
    // A cache that cannot be written still serves.
    let _ = os::open_to_touch(path).and_then(|file| file.set_modified(SystemTime::now()));
    Ok(binary)
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::Error;

    fn binary_of(source: u8) -> Vec<u8> {
        vec![source; 10_000]
    }

    /// Whether the cache had `source`. A wrong binary fails the test.
    fn hits(cache: &Cache, source: u8) -> bool {
        let load = |binary: &[u8]| {
            assert!(binary == binary_of(source));
            Ok(true)
        };
        cache.get(&[&[source]], load, || Ok((false, Some(binary_of(source))))).unwrap()
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    fn cache_in(folder: &Path) -> Cache {
        Cache::new(folder.into(), "a device".into(), CAPACITY)
    }

    #[test]
    fn an_entry_serves_only_its_own_source_and_device() {
        let folder = tempfile::tempdir().unwrap();
        assert!(!hits(&cache_in(folder.path()), 1));
        assert!(hits(&cache_in(folder.path()), 1));
        assert!(!hits(&cache_in(folder.path()), 2));
        assert!(!hits(&Cache::new(folder.path().into(), "another".into(), CAPACITY), 1));
    }

    #[test]
    fn a_damaged_or_rejected_entry_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(folder.path());
        hits(&cache, 2);
        let other = files(folder.path()).remove(0);
        let foreign = fs::read(&other).unwrap();
        fs::remove_file(other).unwrap();
        hits(&cache, 1);
        let file = files(folder.path()).remove(0);
        let whole = fs::read(&file).unwrap();
        let mut flipped = whole.clone();
        flipped[5000] ^= 1;
        for damaged in [&[], &whole[..9], &whole[..5000], &flipped, &foreign] {
            fs::write(&file, damaged).unwrap();
            assert_eq!([hits(&cache, 1), hits(&cache, 1)], [false, true]);
        }
        let reject = |_: &[u8]| Err(Error::Unavailable("too old".into()));
        assert_eq!(cache.get(&[&[1]], reject, || Ok((7, None))).unwrap(), 7);
    }

    #[test]
    fn readers_never_see_half_of_a_write() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (cache_in(folder.path()), [0; 16]);
        let file = folder.path().join("entry");
        thread::scope(|scope| {
            for source in 0..4 {
                let (cache, file) = (&cache, &file);
                scope.spawn(move || {
                    for _ in 0..100 {
                        // Windows may refuse to replace a file that is being read.
                        let written = cache.write(file, &key, &binary_of(source));
                        assert!(written.is_ok() || cfg!(windows), "{written:?}");
                        read(file, &key).unwrap();
                    }
                });
            }
        });
        assert_eq!(files(folder.path()), [file]);
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_no_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(!hits(&cache_in(&file.path().join("cache")), 1));
    }

    #[test]
    fn the_least_recently_used_entry_goes_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().into(), String::new(), 25_000);
        fs::write(folder.path().join("notes"), binary_of(0)).unwrap();
        assert!(!hits(&cache, 1) && !hits(&cache, 2));
        let yesterday = SystemTime::now() - Duration::from_secs(86_400);
        for file in files(folder.path()) {
            os::open_to_touch(&file).unwrap().set_modified(yesterday).unwrap();
        }
        assert!(hits(&cache, 1) && !hits(&cache, 3));
        assert_eq!([1, 3, 2].map(|source| hits(&cache, source)), [true, true, false]);
        assert!(folder.path().join("notes").exists());
    }
}
