//! The files that `-C save-temps` leaves beside rustc's output.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::store;
use crate::error::{IoContext, Result};
use crate::folder;

/// The files of one compilation, named `<stem>.<unit>[.<random>].rcgu.<kind>`.
#[derive(Debug, Default)]
pub(crate) struct Temporaries {
    /// The unoptimised bitcode of each codegen unit that was compiled this time.
    pub(super) bitcode: BTreeMap<String, PathBuf>,
    /// The codegen units that have an object, compiled or reused.
    pub(super) objects: BTreeSet<String>,
    files: Vec<PathBuf>,
}

impl Temporaries {
    /// Waits until no other compiler makes files of this `stem`, and keeps others out until the result is dropped.
    /// With MSVC a package's executable and its `cdylib` have one stem, and cargo may start both at once.
    pub(super) fn lock(out_dir: &Path, stem: &str) -> Result<File> {
        let folder = out_dir.join(store::FOLDER);
        fs::create_dir_all(&folder).while_trying("create", &folder)?;
        let path = folder.join(format!("{stem}.lock"));
        let lock = File::create(&path).while_trying("create", &path)?;
        lock.lock().while_trying("lock", &path)?;
        Ok(lock)
    }

    pub(crate) fn find(out_dir: &Path, stem: &str) -> Result<Self> {
        let mut found = Self::default();
        for file in folder::entries(out_dir)? {
            let Some((unit, kind)) = name_of(&file).and_then(|name| split(name, stem)) else {
                continue;
            };
            match kind {
                "no-opt.bc" => drop(found.bitcode.insert(unit.into(), file.clone())),
                "o" => drop(found.objects.insert(unit.into())),
                _ if kind.ends_with("bc") => {}
                // Split debug information, or something else that the user asked for.
                _ => continue,
            }
            found.files.push(file);
        }
        Ok(found)
    }

    /// The unoptimised bitcode of every crate that was compiled into `folder`.
    pub(crate) fn all_bitcode_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let mut files = folder::entries(folder)?;
        files.retain(|file| name_of(file).is_some_and(|name| name.ends_with(".rcgu.no-opt.bc")));
        Ok(files)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Leaves the objects out of what is [discarded](Self::discard).
    pub(super) fn keep_objects(&mut self) {
        self.files.retain(|file| file.extension().is_none_or(|end| end != "o"));
    }

    pub(super) fn remove(self) -> Result<()> {
        self.files.iter().try_for_each(|file| folder::remove(file))
    }

    /// Removes those that can be removed. On Windows a virus scanner may have a new file open.
    pub(super) fn discard(self) {
        for file in &self.files {
            let _ = folder::remove(file);
        }
    }
}

fn name_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// The codegen unit and the kind of a temporary of the crate `stem`.
fn split<'a>(name: &'a str, stem: &str) -> Option<(&'a str, &'a str)> {
    let (unit, kind) = name.strip_prefix(stem)?.strip_prefix('.')?.rsplit_once(".rcgu.")?;
    // An incremental build adds seven letters and digits that differ from run to run.
    let is_random = |part: &str| part.len() == 7 && part.chars().all(char::is_alphanumeric);
    Some(match unit.rsplit_once('.') {
        Some((unit, last)) if is_random(last) => (unit, kind),
        _ => (unit, kind),
    })
}

/// Guards rustc's scratch folders, whose names do not say which of the running compilers made them.
#[derive(Debug)]
pub(super) struct ScratchLock {
    out_dir: PathBuf,
    lock: File,
}

impl ScratchLock {
    /// Says that a compiler is at work in `out_dir`.
    pub(super) fn hold(out_dir: &Path) -> Result<Self> {
        let path = out_dir.join(".sycl-lock");
        let lock = File::create(&path).while_trying("create", &path)?;
        lock.lock_shared().while_trying("lock", &path)?;
        Ok(Self { out_dir: out_dir.into(), lock })
    }

    /// Removes the scratch folders, unless another compiler is at work, which will do so later. The same goes
    /// for a folder that cannot be removed now.
    pub(super) fn clean_up(self) {
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        let is_scratch = |name: &str| {
            let random = name.strip_prefix("rustc").or(name.strip_prefix("rmeta"));
            random.is_some_and(|random| random.len() == 6)
        };
        for path in folder::entries(&self.out_dir).unwrap_or_default() {
            if name_of(&path).is_some_and(is_scratch) && path.is_dir() {
                let _ = folder::remove(&path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    #[test]
    fn compilers_with_one_stem_find_only_their_own_files() {
        let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(2));
        let compile = |unit: &str| {
            start.wait();
            for _ in 0..100 {
                let _lock = Temporaries::lock(folder.path(), "app").unwrap();
                fs::write(folder.path().join(format!("app.{unit}.rcgu.o")), "").unwrap();
                thread::yield_now();
                let found = Temporaries::find(folder.path(), "app").unwrap();
                assert_eq!(found.objects, BTreeSet::from([unit.into()]));
                found.remove().unwrap();
            }
        };
        let _unrelated = Temporaries::lock(folder.path(), "other").unwrap();
        thread::scope(|scope| {
            scope.spawn(|| compile("lib"));
            compile("bin");
        });
    }

    #[test]
    fn a_file_that_cannot_be_removed_does_not_keep_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("app.a.rcgu.o");
        fs::write(&file, "").unwrap();
        Temporaries { files: vec!["no\0name".into(), file.clone()], ..Temporaries::default() }
            .discard();
        assert!(!file.exists());
    }

    #[test]
    fn a_unit_has_the_same_name_in_every_run() {
        let split = |name| split(name, "app-1");
        assert_eq!(split("app-1.7nr3k.1ypztbu.rcgu.no-opt.bc"), Some(("7nr3k", "no-opt.bc")));
        assert_eq!(split("app-1.app.9f-cgu.0.rcgu.o"), Some(("app.9f-cgu.0", "o")));
        assert_eq!(split("app-12.app.9f-cgu.0.rcgu.o"), None);
        assert_eq!(split("app-1.d"), None);
    }
}
