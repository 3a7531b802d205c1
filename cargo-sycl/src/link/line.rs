//! Reads the command line that rustc gives a linker.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::error::{IoContext, Result};

/// A linker's arguments, wherever rustc put them.
#[derive(Debug)]
pub(super) struct Line(Vec<String>);

impl Line {
    pub(super) fn parse(arguments: &[OsString]) -> Result<Self> {
        let words: Vec<_> = arguments.iter().map(|word| word.display().to_string()).collect();
        // rustc moves all of a long line to one file, but for LLD's flavour. Another `@` may be Apple's `@rpath`.
        let file = match &words[..] {
            [only] => only.strip_prefix('@'),
            [first, _, last] if first == "-flavor" => last.strip_prefix('@'),
            _ => None,
        };
        Ok(Self(match file {
            Some(file) => response_file(&fs::read(file).while_trying("read", file)?),
            None => words,
        }))
    }

    /// The file that the linker is to write.
    pub(super) fn output(&self) -> Option<&Path> {
        let in_msvc_style = || self.0.iter().find_map(|word| word.strip_prefix("/OUT:"));
        let in_gnu_style = self.0.iter().skip_while(|word| *word != "-o").nth(1);
        in_gnu_style.map(String::as_str).or_else(in_msvc_style).map(Path::new)
    }

    /// The Rust libraries that are named as inputs, and not in an option.
    pub(super) fn rlibs(&self) -> impl Iterator<Item = &Path> {
        let is_option = |word: &str| word.starts_with('-') || word.starts_with("/WHOLEARCHIVE:");
        self.0.iter().filter(move |word| word.ends_with(".rlib") && !is_option(word)).map(Path::new)
    }
}

/// The arguments in a response file. rustc writes one on each line, and uses UTF-16 for MSVC.
fn response_file(bytes: &[u8]) -> Vec<String> {
    let text = match bytes.strip_prefix(b"\xff\xfe") {
        Some(rest) => {
            let units = rest.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
            String::from_utf16_lossy(&units.collect::<Vec<_>>())
        }
        None => String::from_utf8_lossy(bytes).into(),
    };
    text.lines().map(unescape).collect()
}

/// In Windows' style an argument is in quotes, and only quotes are escaped. In GNU's, spaces and backslashes are.
fn unescape(line: &str) -> String {
    if let Some(quoted) = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return quoted.replace("\\\"", "\"");
    }
    let mut characters = line.chars();
    std::iter::from_fn(|| match characters.next()? {
        '\\' => characters.next(),
        plain => Some(plain),
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(words: &[&str]) -> Line {
        Line::parse(&words.iter().map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    fn through_file(before: &[&str], contents: &[u8]) -> Line {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("linker-arguments");
        fs::write(&file, contents).unwrap();
        parse(&[before, &[&format!("@{}", file.display())]].concat())
    }

    #[test]
    fn each_style_names_its_output_and_its_libraries() {
        let apple =
            parse(&["liba.rlib", "-rpath", "@loader_path", "-o", "my app", "-Wl,libb.rlib"]);
        let msvc = parse(&["/NOLOGO", "liba.rlib", "/WHOLEARCHIVE:libb.rlib", "/OUT:my app"]);
        for line in [apple, msvc] {
            assert_eq!(line.output(), Some("my app".as_ref()));
            assert!(line.rlibs().eq([Path::new("liba.rlib")]));
        }
        assert_eq!(parse(&["main.o", "-o"]).output(), None);
    }

    #[test]
    fn a_response_file_for_msvc_is_in_utf16() {
        let text = "\u{feff}\"C:\\Zoë 😀\\liba.rlib\"\n\"/X:\\\"a\\\"\"\n\"\\\\server\\b.o\"\n";
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for before in [&[][..], &["-flavor", "link"]] {
            assert_eq!(
                through_file(before, &bytes).0,
                [r"C:\Zoë 😀\liba.rlib", "/X:\"a\"", r"\\server\b.o"]
            );
        }
    }

    #[test]
    fn a_response_file_for_gcc_has_backslashes() {
        let line = through_file(&[], b"-o\nC:\\\\my\\ app\\\\a.exe\n");
        assert_eq!(line.output(), Some(r"C:\my app\a.exe".as_ref()));
    }
}
