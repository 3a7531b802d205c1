//! Reads columns of a CSV file, and turns their texts into numbers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use indexmap::IndexSet;
use rust_decimal::Decimal;

/// Amounts are exact, as integers with so many decimal places.
const PLACES: u32 = 6;

/// How the files are written.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Dialect {
    /// The character between fields.
    #[arg(long, default_value_t = ',')]
    delimiter: char,
    /// Amounts are written 1,5 and not 1.5.
    #[arg(long)]
    decimal_comma: bool,
}

impl Dialect {
    /// Calls `row` with the fields in the columns with these `names`. The header is the first line that has
    /// them all, in any case.
    pub(crate) fn read<const N: usize>(
        self,
        path: &Path,
        names: [&str; N],
        row: impl FnMut([&str; N]) -> Result<()>,
    ) -> Result<()> {
        let rows = || {
            let bytes = fs::read(path)?;
            let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
            ensure!(!is_malformed, "it is not UTF-8: save it as \"CSV UTF-8\"");
            self.parse(&text, names, row)
        };
        rows().with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse<const N: usize>(
        self,
        text: &str,
        names: [&str; N],
        mut row: impl FnMut([&str; N]) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.delimiter.is_ascii(), "the delimiter must be an ASCII character");
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.delimiter as u8).has_headers(false).flexible(true).trim(Trim::All);
        let mut records = builder.from_reader(text.as_bytes()).into_records();
        let (header, columns) = loop {
            let Some(record) = records.next().transpose()? else {
                let (first, delimiter) = (text.lines().next().unwrap_or_default(), self.delimiter);
                bail!(
                    "no line has the columns {names:?} between {delimiter:?}, and the first is {first:?}: \
                     name other columns, or pass --delimiter"
                );
            };
            if let Some(columns) = columns_in(&record, names)? {
                break (record, columns);
            }
        };
        for record in records {
            let record = record?;
            let mut take = || {
                let is_too_long = record.iter().skip(header.len()).any(|field| !field.is_empty());
                ensure!(
                    !is_too_long,
                    "it has more fields than the header: quote those with {:?}",
                    self.delimiter
                );
                let fields = columns.map(|column| record.get(column));
                ensure!(
                    fields.iter().all(Option::is_some) || record.as_slice().is_empty(),
                    "it has too few fields"
                );
                row(fields.map(Option::unwrap_or_default))
            };
            take().map_err(|cause| anyhow!("line {}: {cause}", line_of(&record, text)))?;
        }
        Ok(())
    }

    pub(crate) fn amount(self, text: &str) -> Result<i64> {
        let (point, other) = if self.decimal_comma { (',', '.') } else { ('.', ',') };
        let advice = if self.decimal_comma { "" } else { ", or pass --decimal-comma" };
        ensure!(
            !text.contains(other),
            "{text:?} has a {other:?}: remove separators of thousands{advice}"
        );
        let plain = text.replace(point, ".");
        let number = if plain.contains(['e', 'E']) {
            Decimal::from_scientific(&plain)
        } else {
            Decimal::from_str_exact(&plain)
        };
        let number = number
            .map_err(|_| anyhow!("expected an amount such as -12{point}5, found {text:?}"))?;
        let units =
            number.checked_mul(Decimal::from(10i64.pow(PLACES))).filter(Decimal::is_integer);
        units.and_then(|units| i64::try_from(units).ok()).with_context(|| {
            format!("{text:?} has more than 12 digits before its point, or {PLACES} after it")
        })
    }
}

/// The place of each name, if `record` has them all.
fn columns_in<const N: usize>(
    record: &StringRecord,
    names: [&str; N],
) -> Result<Option<[usize; N]>> {
    let places = names.map(|name| {
        let is_it = |&column: &usize| record[column].to_lowercase() == name.to_lowercase();
        (0..record.len()).filter(is_it).collect::<Vec<_>>()
    });
    if places.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    if let Some(twice) = places.iter().position(|places| places.len() > 1) {
        bail!("two columns are called {:?}", names[twice]);
    }
    Ok(Some(places.map(|places| places[0])))
}

/// The reader's own position is that of any line ends before the record.
fn line_of(record: &StringRecord, text: &str) -> usize {
    let rest = &text[record.position().map_or(0, |it| it.byte() as usize)..];
    let before = &text[..text.len() - rest.trim_start_matches(['\r', '\n']).len()];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

pub(crate) fn amount_text(units: i128) -> String {
    Decimal::from_i128_with_scale(units, PLACES).normalize().to_string()
}

/// Numbers texts in the order in which they first appear.
#[derive(Default)]
pub(crate) struct Dictionary(IndexSet<String>);

impl Dictionary {
    pub(crate) fn number(&mut self, text: &str) -> u32 {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0) as u32
    }

    pub(crate) fn text(&self, number: u32) -> &str {
        &self.0[number as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}
