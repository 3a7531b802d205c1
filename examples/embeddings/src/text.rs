//! Reads the text whose lines are embedded.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The text of a file, or else of standard input, with `\n` between its lines.
pub(crate) fn read(file: Option<&Path>) -> Result<String> {
    let mut bytes = Vec::new();
    match file {
        Some(path) => std::fs::File::open(path).and_then(|mut it| it.read_to_end(&mut bytes)),
        None => io::stdin().read_to_end(&mut bytes),
    }
    .map_err(Into::into)
    .and_then(|_| decode(&bytes))
    .with_context(|| format!("cannot read {}", file.unwrap_or("standard input".as_ref()).display()))
}

/// The tokenizer drops what is not a character, so a wrong encoding would give wrong vectors in silence.
fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let advice = "save it as UTF-8, or as UTF-16 with a byte order mark";
    for (number, line) in (1..).zip(text.lines()) {
        ensure!(!line.contains('\0'), "line {number} has a zero byte: {advice}");
        let is_bad = is_malformed && line.contains(char::REPLACEMENT_CHARACTER);
        ensure!(!is_bad, "line {number} is in another encoding: {advice}");
    }
    Ok(text)
}
