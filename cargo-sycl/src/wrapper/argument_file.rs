//! Moves a long command line of rustc or rustdoc into an `@file`.
//!
//! Cargo does that only for a line that is too long already, and the wrapper adds to it.

use std::ffi::OsString;
use std::{env, fs};

use tempfile::{NamedTempFile, TempPath};

use crate::error::{IoContext, Result};
use crate::os;

/// If `line` is long, replaces its options by a file, which lasts as long as the result. Programs may precede them.
pub(super) fn shorten(line: &mut Vec<OsString>) -> Result<Option<TempPath>> {
    if line.iter().map(|word| word.len() + 1).sum::<usize>() < os::LONGEST_COMMAND_LINE {
        return Ok(None);
    }
    let start = line.iter().take_while(|word| !word.as_encoded_bytes().starts_with(b"-")).count();
    // Each line of the file is one argument, and cannot name another file.
    let fits = |word: &&str| !word.starts_with('@') && !word.contains(['\n', '\r']);
    let options =
        line[start..].iter().map(|word| Some(format!("{}\n", word.to_str().filter(fits)?)));
    let Some(text) = options.collect::<Option<String>>() else { return Ok(None) };
    let file = NamedTempFile::new().while_trying("write in", env::temp_dir())?.into_temp_path();
    fs::write(&file, text).while_trying("write", &file)?;
    line.truncate(start);
    line.push(["@".as_ref(), file.as_os_str()].into_iter().collect());
    Ok(Some(file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_options_of_a_long_line_move_to_a_file() {
        let long = "x".repeat(os::LONGEST_COMMAND_LINE);
        let line =
            |last: &str| Vec::from(["clippy", "rustc", "--cfg", "é \"", last].map(Into::into));
        for mut kept in [line("short"), line(&format!("@{long}")), line(&format!("{long}\n"))] {
            assert!(shorten(&mut kept).unwrap().is_none() && kept.len() == 5);
        }
        let mut moved = line(&long);
        let file = shorten(&mut moved).unwrap().unwrap();
        assert_eq!(moved, ["clippy", "rustc", &format!("@{}", file.display())]);
        assert_eq!(fs::read_to_string(file).unwrap(), format!("--cfg\né \"\n{long}\n"));
    }
}
