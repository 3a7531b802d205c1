//! Finds the text that a source location points to.

use std::fs;
use std::ops::Range;
use std::path::Path;

use sycl_abi::failure::SourceLocation;

/// Whether `file` is a relative path to a file that exists.
pub(super) fn is_local(file: &str) -> bool {
    Path::new(file).is_relative() && Path::new(file).is_file()
}

/// A place in a file that could be read.
#[derive(Debug)]
pub(super) struct Excerpt {
    /// The whole file.
    pub(super) text: String,
    /// The bytes of the line, without its end.
    pub(super) line: Range<usize>,
    /// The bytes to underline.
    pub(super) span: Range<usize>,
}

impl Excerpt {
    pub(super) fn at(location: &SourceLocation) -> Option<Self> {
        Self::within(fs::read_to_string(&location.file).ok()?, location.line, location.column)
    }

    /// Line tables hold only where an expression starts, so the span is the path or word there, or
    /// the whole line if the column is unknown.
    fn within(text: String, line: u32, column: u32) -> Option<Self> {
        let mut lines = text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(line.checked_sub(1)? as usize).map(str::len).sum();
        let content = lines.next()?.trim_end();
        let at = column.checked_sub(1).and_then(|index| content.char_indices().nth(index as usize));
        let span = match at {
            Some((offset, first)) => {
                let rest = &content[offset..];
                let is_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':' | '!');
                let length = rest.find(|c| !is_path(c)).unwrap_or(rest.len());
                offset..offset + rest[..length].trim_end_matches(':').len().max(first.len_utf8())
            }
            None => content.len() - content.trim_start().len()..content.len(),
        };
        let line = start..start + content.len();
        Some(Self { line, span: start + span.start..start + span.end, text })
    }

    /// The column, counted in characters from 1, of a byte of the line.
    pub(super) fn column(&self, byte: usize) -> usize {
        self.text[self.line.start..byte].chars().count() + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn underlined(line: u32, column: u32) -> Option<String> {
        let text = "fn f() {\r\n  é = Vec::new(|x| x);\r\n}";
        Excerpt::within(text.into(), line, column).map(|found| found.text[found.span].into())
    }

    #[test]
    fn the_span_is_the_path_at_the_column() {
        assert_eq!(underlined(2, 7).unwrap(), "Vec::new");
        assert_eq!(underlined(2, 16).unwrap(), "|");
    }

    #[test]
    fn a_location_that_does_not_fit_the_file_is_widened_or_dropped() {
        assert_eq!(underlined(2, 0).unwrap(), "é = Vec::new(|x| x);");
        assert_eq!(underlined(3, 9).unwrap(), "}");
        assert_eq!((underlined(0, 1), underlined(4, 1)), (None, None));
    }
}
