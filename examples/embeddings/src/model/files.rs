//! Finds a model's files in a folder, or on the model hub.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::hub::Repository;

/// The files of one model. Those on the hub are downloaded when they are first read.
pub struct Files {
    folder: PathBuf,
    repository: Option<Repository>,
}

impl Files {
    /// Opens the folder `model` if there is one, or else the hub's model of that name.
    pub fn open(model: &Path) -> Result<Self> {
        if model.is_dir() {
            return Ok(Self { folder: model.into(), repository: None });
        }
        ensure!(!model.exists(), "{} is a file: give the model's folder", model.display());
        let name = model.to_str().filter(|name| Repository::is_name(name)).with_context(|| {
            format!("{} is neither a folder nor a name like `owner/model`", model.display())
        })?;
        let repository = Repository::open(name)?;
        Ok(Self { folder: repository.snapshot(), repository: Some(repository) })
    }

    /// Where the file with this `name` is, or will be once it is read.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Reads a file and parses it. Any error names the file.
    pub fn read<T>(&self, name: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let path = self.path(name);
        if let (Some(repository), false) = (&self.repository, path.exists()) {
            repository.download(name)?;
        }
        let parsed = fs::read(&path).map_err(Into::into).and_then(|bytes| parse(&bytes));
        parsed.with_context(|| format!("cannot use {}", path.display()))
    }

    /// Reads a JSON file, and gives what `check` makes of it.
    pub(super) fn read_json<J: DeserializeOwned, T>(
        &self,
        name: &str,
        check: impl FnOnce(J) -> Result<T>,
    ) -> Result<T> {
        self.read(name, |bytes| check(serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)?))
    }
}
