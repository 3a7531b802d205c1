//! Reads columns of a CSV file, and turns their texts into numbers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

/// Calls `row` with the fields in the columns with these `names`, and with the file's delimiter. The header
/// is the first line that has them all, in any case.
pub(crate) fn read<const N: usize>(
    path: &Path,
    names: [&str; N],
    row: impl FnMut([&str; N], u8) -> Result<()>,
) -> Result<()> {
    let rows = || {
        let bytes = fs::read(path)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "it is not UTF-8: save it as \"CSV UTF-8\"");
        parse(&text, names, row)
    };
    rows().with_context(|| format!("cannot read {}", path.display()))
}

fn parse<const N: usize>(
    text: &str,
    names: [&str; N],
    mut row: impl FnMut([&str; N], u8) -> Result<()>,
) -> Result<()> {
    for delimiter in *b",;\t|" {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
        let mut header = None;
        for record in builder.from_reader(text.as_bytes()).into_records() {
            let record = record?;
            match header {
                None => header = Header::of(&record, names)?,
                Some(header) => (header.fields(&record))
                    .and_then(|fields| row(fields, delimiter))
                    .map_err(|cause| anyhow!("line {}: {cause}", line_of(&record, text)))?,
            }
        }
        if header.is_some() {
            return Ok(());
        }
    }
    let first: String = text.lines().next().unwrap_or_default().chars().take(200).collect();
    bail!(
        "no line has the columns {names:?}, and the first is {first:?}: see --help to name others"
    )
}

#[derive(Clone, Copy)]
struct Header<const N: usize> {
    columns: [usize; N],
    len: usize,
}

impl<const N: usize> Header<N> {
    fn of(record: &StringRecord, names: [&str; N]) -> Result<Option<Self>> {
        let folded = |text: &str| text.to_lowercase().nfc().collect::<String>();
        let places = names.map(|name| {
            let is_it = |&column: &usize| folded(&record[column]) == folded(name);
            (0..record.len()).filter(is_it).collect::<Vec<_>>()
        });
        if places.iter().any(Vec::is_empty) {
            return Ok(None);
        }
        if let Some(twice) = places.iter().position(|places| places.len() > 1) {
            bail!("two columns are called {:?}", names[twice]);
        }
        Ok(Some(Self { columns: places.map(|places| places[0]), len: record.len() }))
    }

    fn fields(self, record: &StringRecord) -> Result<[&str; N]> {
        let is_too_long = record.iter().skip(self.len).any(|field| !field.is_empty());
        ensure!(
            !is_too_long,
            "it has more fields than the header: quote those that have the delimiter"
        );
        let fields = self.columns.map(|column| record.get(column));
        let is_blank = record.iter().all(str::is_empty);
        ensure!(is_blank || fields.iter().all(Option::is_some), "it has too few fields");
        Ok(fields.map(Option::unwrap_or_default))
    }
}

/// The reader's own position is that of any line ends before the record.
fn line_of(record: &StringRecord, text: &str) -> usize {
    let rest = &text[record.position().map_or(0, |it| it.byte() as usize)..];
    let before = &text[..text.len() - rest.trim_start_matches(['\r', '\n']).len()];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

/// Numbers texts in the order in which they first appear. An accent counts the same however it is encoded.
#[derive(Default)]
pub(crate) struct Dictionary(IndexSet<String>);

impl Dictionary {
    pub(crate) fn number(&mut self, text: &str) -> u32 {
        self.0.insert_full(text.nfc().collect()).0 as u32
    }

    pub(crate) fn text(&self, number: u32) -> &str {
        &self.0[number as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}
