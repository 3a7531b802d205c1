//! Tells cargo when a program must be linked again, through the file in which rustc lists its inputs.
//!
//! A compiler flag would rebuild every crate instead.

use std::fs;
use std::path::Path;

use crate::error::{IoContext, Result};
use crate::settings::STAMP_VARIABLE;

/// Adds the stamp, and the manifest if it chose the targets, to the inputs that `file` lists.
pub(super) fn extend(file: &Path, stamp: &str, manifest: Option<&Path>) -> Result<()> {
    let text = fs::read_to_string(file).while_trying("read", file)?;
    // Cargo takes the files from the first rule.
    let (rule, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let manifest = manifest.map(|path| format!(" {}", path.to_string_lossy().replace(' ', "\\ ")));
    let manifest = manifest.unwrap_or_default();
    let text = format!("{rule}{manifest}\n{rest}\n# env-dep:{STAMP_VARIABLE}={stamp}\n");
    fs::write(file, text).while_trying("write", file)
}
