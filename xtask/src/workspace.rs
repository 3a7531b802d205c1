//! The workspace's packages, and how cargo is run on them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process;

/// The packages in these folders are built by `cargo sycl`, and all others by plain cargo.
pub(crate) const KERNEL_FOLDERS: [&str; 3] = ["tests", "examples", "benches"];

/// These packages have no kernels, so they count as in none of those folders.
const WITHOUT_KERNELS: [&str; 3] = ["tests/drivers", "tests/level-zero", "tests/time-limit"];

#[derive(Debug)]
pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) target: PathBuf,
    /// Each package's name, and its manifest's path from the root.
    packages: Vec<(String, PathBuf)>,
}

/// An executable or a shared library that cargo has built.
#[derive(Clone, Debug)]
pub(crate) struct Artifact {
    pub(crate) path: PathBuf,
    pub(crate) name: String,
    /// `bin`, `example`, `test`, `bench`, `lib` or `cdylib`.
    pub(crate) kind: String,
    /// Whether it was built as a test of that target.
    pub(crate) is_test: bool,
    /// Its package's folder.
    pub(crate) folder: PathBuf,
}

impl Workspace {
    pub(crate) fn load() -> Result<Self> {
        let text = process::read(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata: Value = serde_json::from_str(&text)?;
        let root: PathBuf = field(&metadata["workspace_root"])?;
        let mut packages = Vec::new();
        for package in metadata["packages"].as_array().into_iter().flatten() {
            let manifest: PathBuf = field(&package["manifest_path"])?;
            packages.push((field(&package["name"])?, manifest.strip_prefix(&root)?.into()));
        }
        Ok(Self { root, target: field(&metadata["target_directory"])?, packages })
    }

    /// A folder under `target/` for what the tests install. Links are resolved, so checkouts can share it.
    pub(crate) fn installed(&self, name: &str) -> Result<PathBuf> {
        let folder = self.target.join(name);
        fs::create_dir_all(&folder)?;
        Ok(folder.canonicalize()?)
    }

    /// `option` and the name of each package in `folders`, in turn.
    pub(crate) fn select<'a>(&'a self, option: &'a str, folders: &[&str]) -> Vec<&'a str> {
        let inside = |manifest: &Path| {
            !WITHOUT_KERNELS.iter().any(|folder| manifest.starts_with(folder))
                && folders.iter().any(|folder| manifest.starts_with(folder))
        };
        let chosen = self.packages.iter().filter(|(_, manifest)| inside(manifest));
        chosen.flat_map(|(name, _)| [option, name]).collect()
    }
}

pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Runs a cargo command that builds, and lists the executables and shared libraries.
pub(crate) fn build(command: &mut Command) -> Result<Vec<Artifact>> {
    let mut artifacts = Vec::new();
    for line in process::read(command.arg("--message-format=json-render-diagnostics"))?.lines() {
        let message: Value = serde_json::from_str(line)?;
        let files = message["filenames"].as_array().into_iter().flatten();
        let library = files.filter_map(Value::as_str).find(|file| file.ends_with(".so"));
        if let Some(path) = message["executable"].as_str().or(library) {
            let manifest: PathBuf = field(&message["manifest_path"])?;
            artifacts.push(Artifact {
                path: path.into(),
                name: field(&message["target"]["name"])?,
                kind: field(&message["target"]["kind"][0])?,
                is_test: message["profile"]["test"] == true,
                folder: manifest.parent().context("a manifest is in a folder")?.into(),
            });
        }
    }
    Ok(artifacts)
}

/// The artifact with this `name`, built as a test or not.
pub(crate) fn find<'a>(built: &'a [Artifact], name: &str, is_test: bool) -> Result<&'a Artifact> {
    let found = built.iter().find(|it| it.name == name && it.is_test == is_test);
    found.with_context(|| format!("cargo did not build {name}"))
}

fn field<T: for<'a> From<&'a str>>(value: &Value) -> Result<T> {
    Ok(value.as_str().context("cargo's JSON lacks a field")?.into())
}
