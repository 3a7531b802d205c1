//! Lines and fields of text files.

use std::fs;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, anyhow};

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark, with `\n` at the end of each line.
/// Other bytes can only matter in comments, and are replaced.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Each line that holds more than a comment, with its number.
pub(crate) fn content_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(without_comment)).filter(|(_, line)| !line.trim().is_empty())
}

fn without_comment(line: &str) -> &str {
    // A spreadsheet leaves these where a number should be, and the line must not pass for a comment.
    const FAILED_CELLS: [&str; 7] =
        ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
    let mut starts = line.match_indices(['#', '%']).map(|(start, _)| start);
    let is_comment = |&start: &usize| !FAILED_CELLS.iter().any(|it| line[start..].starts_with(it));
    &line[..starts.find(is_comment).unwrap_or(line.len())]
}

/// Parses a `field` of the line with this `number`, which should be `what`.
pub(crate) fn parse<T: FromStr>(number: usize, field: &str, what: &str) -> Result<T> {
    field.parse().map_err(|_| unexpected(number, field, what))
}

pub(crate) fn unexpected(number: usize, found: &str, what: &str) -> anyhow::Error {
    let start: String = found.trim().chars().take(60).collect();
    anyhow!("line {number}: expected {what}, found {start:?}")
}
