//! Each crate's bitcode, kept in a folder beside its rlib.
//!
//! An incremental build writes bitcode only for the codegen units that changed, so the rest must come
//! from earlier runs, and must match what rustc reused. Hence the folder also holds the crate's
//! incremental cache, and one rule: *the manifest exists only while the two agree.* It is set aside
//! before rustc starts, and a compilation that finds none starts from nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::DLL_EXTENSION;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Invocation, Temporaries};
use crate::error::{Error, IoContext, Result};
use crate::folder;
use crate::report::Package;

/// Holds the stores, in rustc's output folder.
pub(super) const FOLDER: &str = "sycl-bitcode";
const MANIFEST: &str = "manifest.json";
/// The manifest, while rustc runs.
const PREVIOUS: &str = "previous.json";

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    crate_name: String,
    /// `-C metadata`, which changes with the crate's features even where the names of its files do not.
    metadata: Option<String>,
    package: Option<Package>,
    /// The files of the direct dependencies. A link line cannot say: under LTO it names no rlibs.
    externs: Vec<PathBuf>,
    /// Whether each codegen unit has bitcode. The allocator shim, which rustc makes up, has none.
    units: BTreeMap<String, bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct BitcodeStore {
    stem: String,
    folder: PathBuf,
}

impl BitcodeStore {
    pub(crate) fn of(out_dir: &Path, stem: &str) -> Self {
        Self { stem: stem.into(), folder: out_dir.join(FOLDER).join(stem) }
    }

    /// The store of `lib<stem>.rlib`, `.rmeta`, `.so` or `.dylib`, or of `<stem>.dll`.
    fn of_library(file: &Path) -> Self {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = if file.extension().is_some_and(|end| end == "dll") { "" } else { "lib" };
        Self::of(file.parent().unwrap_or(file), stem.strip_prefix(prefix).unwrap_or(&stem))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn incremental(&self) -> PathBuf {
        self.folder.join("incremental")
    }

    fn unit_file(&self, unit: &str) -> PathBuf {
        self.folder.join("units").join(format!("{unit}.bc"))
    }

    fn missing(&self) -> Error {
        let name = self.stem.split(['-', '.']).next().unwrap_or_default().into();
        Error::NoBitcode { name, folder: self.folder.clone() }
    }

    fn read(&self, name: &str) -> Option<Manifest> {
        serde_json::from_slice(&fs::read(self.folder.join(name)).ok()?).ok()
    }

    /// The manifest of the finished crate. Cargo starts a library before its dependencies have ended,
    /// so this may wait.
    fn manifest(&self) -> Result<Manifest> {
        let lock = File::open(self.folder.join("lock")).map_err(|_| self.missing())?;
        lock.lock_shared().while_trying("lock", &self.folder)?;
        self.read(MANIFEST).ok_or_else(|| self.missing())
    }

    /// The bitcode of the finished crate.
    pub(crate) fn bitcode(&self) -> Result<Vec<PathBuf>> {
        self.files(&self.manifest()?.units, &Temporaries::default())
    }

    /// The bitcode of the crate that rustc is linking now.
    pub(crate) fn bitcode_with(&self, temporaries: &Temporaries) -> Result<Vec<PathBuf>> {
        self.files(&self.units_after(temporaries)?, temporaries)
    }

    fn files(&self, units: &BTreeMap<String, bool>, new: &Temporaries) -> Result<Vec<PathBuf>> {
        let with_bitcode = units.iter().filter(|&(_, &has_bitcode)| has_bitcode);
        with_bitcode
            .map(|(unit, _)| new.bitcode.get(unit).cloned().unwrap_or_else(|| self.unit_file(unit)))
            .map(|file| if file.is_file() { Ok(file) } else { Err(self.missing()) })
            .collect()
    }

    /// The crate's units, after a compilation that left `temporaries`.
    fn units_after(&self, temporaries: &Temporaries) -> Result<BTreeMap<String, bool>> {
        let previous = self.read(PREVIOUS);
        let mut units: BTreeMap<_, _> =
            temporaries.bitcode.keys().map(|unit| (unit.clone(), true)).collect();
        for unit in &temporaries.objects {
            if !units.contains_key(unit) {
                // The shim is renamed when the crate's dependencies change, but a `cdylib` keeps its folder.
                let was_renamed = |last: &Manifest| {
                    let mut shims = last.units.iter().filter(|&(_, &has_bitcode)| !has_bitcode);
                    shims.any(|(shim, _)| !temporaries.objects.contains(shim))
                };
                let known = previous.as_ref().map_or(Some(&false), |last| {
                    last.units.get(unit).or_else(|| was_renamed(last).then_some(&false))
                });
                units.insert(unit.clone(), *known.ok_or_else(|| self.missing())?);
            }
        }
        if units.values().any(|&has_bitcode| has_bitcode) { Ok(units) } else { Err(self.missing()) }
    }

    /// Prepares for a compilation, which starts from nothing unless it may reuse the last one's codegen units.
    pub(super) fn begin(&self, invocation: &Invocation) -> Result<Update<'_>> {
        fs::create_dir_all(&self.folder).while_trying("create", &self.folder)?;
        let lock = File::create(self.folder.join("lock")).while_trying("write in", &self.folder)?;
        lock.lock().while_trying("lock", &self.folder)?;
        // rustc has a cache for each `-C metadata`, but only the last one's bitcode is here.
        let is_usable = |last: Manifest| {
            last.metadata.as_deref() == invocation.codegen("metadata")
                && self.files(&last.units, &Temporaries::default()).is_ok()
        };
        if invocation.reuses_codegen_units() && self.read(MANIFEST).is_some_and(is_usable) {
            self.rename(MANIFEST, PREVIOUS)?;
        } else {
            self.clear()?;
        }
        Ok(Update { store: self, _lock: lock })
    }

    fn clear(&self) -> Result<()> {
        let names = [MANIFEST, PREVIOUS, "incremental", "units"];
        names.iter().try_for_each(|name| folder::remove(&self.folder.join(name)))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let from = self.folder.join(from);
        fs::rename(&from, self.folder.join(to)).while_trying("rename", from)
    }
}

/// A compilation in progress. If it is dropped, the next starts from nothing.
#[derive(Debug)]
pub(super) struct Update<'a> {
    store: &'a BitcodeStore,
    _lock: File,
}

impl Update<'_> {
    /// Takes in the bitcode of a compilation that succeeded.
    pub(super) fn commit(self, invocation: &Invocation, new: &Temporaries) -> Result<()> {
        let store = self.store;
        let units = store.units_after(new)?;
        let folder = store.folder.join("units");
        fs::create_dir_all(&folder).while_trying("create", &folder)?;
        let reused = units.keys().filter(|&unit| !new.bitcode.contains_key(unit));
        let reused: BTreeSet<_> = reused.map(|unit| store.unit_file(unit)).collect();
        for file in folder::entries(&folder)?.iter().filter(|&file| !reused.contains(file)) {
            folder::remove(file)?;
        }
        for (unit, file) in &new.bitcode {
            let kept = store.unit_file(unit);
            let linked = fs::hard_link(file, &kept).or_else(|_| fs::copy(file, &kept).map(drop));
            linked.while_trying("create", kept)?;
        }
        let manifest = serde_json::to_vec(&Manifest {
            crate_name: invocation.crate_name().into(),
            metadata: invocation.codegen("metadata").map(String::from),
            package: invocation.package(),
            externs: invocation.externs(),
            units,
        })?;
        fs::write(store.folder.join(PREVIOUS), manifest).while_trying("write in", &store.folder)?;
        store.rename(PREVIOUS, MANIFEST)
    }

    /// Makes rustc's next run start from nothing.
    pub(super) fn restart(&self) -> Result<()> {
        self.store.clear()
    }

    /// For a compilation that failed before code generation, and so changed nothing.
    pub(super) fn roll_back(self) -> Result<()> {
        match self.store.read(PREVIOUS) {
            Some(_) => self.store.rename(PREVIOUS, MANIFEST),
            None => Ok(()),
        }
    }
}

/// The libraries in a program.
#[derive(Debug)]
pub(crate) struct Crates(BTreeMap<BitcodeStore, Manifest>);

impl Crates {
    /// Follows dependencies from the files that `--extern` names.
    pub(crate) fn reached_from(externs: &[PathBuf]) -> Result<Self> {
        let mut crates = BTreeMap::new();
        let mut pending = externs.to_vec();
        while let Some(file) = pending.pop() {
            let store = BitcodeStore::of_library(&file);
            let is_macro =
                file.extension().is_some_and(|end| end == DLL_EXTENSION) && !store.folder.exists();
            if !is_macro && !crates.contains_key(&store) {
                let manifest = store.manifest()?;
                pending.extend(manifest.externs.iter().cloned());
                crates.insert(store, manifest);
            }
        }
        Ok(Self(crates))
    }

    /// Whether the program can have kernels at all.
    pub(super) fn include_kernel_abi(&self) -> bool {
        self.0.values().any(|manifest| manifest.crate_name == "sycl_abi")
    }

    /// Their packages, but for the one that cargo is building.
    pub(crate) fn packages(&self) -> Vec<Package> {
        let own = super::package_manifest().ok();
        let is_other =
            |package: &Package| own.as_deref().and_then(Path::parent) != Some(&package.folder);
        self.0.values().filter_map(|manifest| manifest.package.clone()).filter(is_other).collect()
    }

    /// Fails unless the rlib `file` is one of these.
    pub(crate) fn require(&self, file: &Path) -> Result<()> {
        // By name: rustc links a copy of an rlib that it has had to alter.
        let wanted = BitcodeStore::of_library(file);
        let known = self.0.keys().any(|store| store.stem == wanted.stem);
        if known { Ok(()) } else { Err(wanted.missing()) }
    }

    pub(crate) fn bitcode(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for (store, manifest) in &self.0 {
            files.extend(store.files(&manifest.units, &Temporaries::default())?);
        }
        Ok(files)
    }
}
