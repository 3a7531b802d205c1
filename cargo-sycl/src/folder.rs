//! Listing and removing folders, with errors that name them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::{IoContext, Result};

/// All that is in `folder`, sorted.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .while_trying("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// Removes a file or a folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.while_trying("remove", path),
    }
}
