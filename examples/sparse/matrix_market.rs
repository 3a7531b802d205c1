//! Square, real matrices in the Matrix Market format, as coordinates or as an array.

use anyhow::{Context, Result, bail, ensure};

use crate::text::{content_lines, parse, unexpected};

/// A square matrix. Entries at the same place add up.
pub struct Matrix {
    /// The number of rows, and of columns.
    pub size: u32,
    /// Both triangles, also where the file has one. An array's zeros are left out.
    pub entries: Vec<Entry>,
}

/// One number of a [`Matrix`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// Its row and column, counted from zero.
    pub at: [u32; 2],
    /// One, in a file that has only a pattern.
    pub value: f64,
    /// The line that it came from.
    pub line: usize,
}

struct Banner {
    is_array: bool,
    has_values: bool,
    /// What an entry is multiplied by on the other side of the diagonal, if the file has only one side.
    mirror: Option<f64>,
}

/// The line that names the format, and its number. Comments and empty lines may come before it.
fn find_banner(text: &str) -> Option<(usize, String)> {
    let lines = (1..).zip(text.lines().map(|line| line.trim().to_lowercase()));
    lines
        .take_while(|(_, line)| line.is_empty() || line.starts_with(['%', '#']))
        .find(|(_, line)| line.trim_start_matches(['%', ' ']).starts_with("matrixmarket"))
}

/// Whether `text` says that it is in this format.
pub fn has_banner(text: &str) -> bool {
    find_banner(text).is_some()
}

fn parse_banner(text: &str) -> Result<Banner> {
    let (number, line) = find_banner(text).context(
        "line 1: expected a banner such as `%%MatrixMarket matrix coordinate real general`",
    )?;
    let mut words = line.trim_start_matches('%').split_whitespace().skip(1);
    let mut choose = |choices: &[&str]| {
        let word = words.next().unwrap_or_default();
        let choice = choices.iter().position(|&choice| choice == word);
        choice.ok_or_else(|| unexpected(number, word, &format!("`{}`", choices.join("` or `"))))
    };
    choose(&["matrix"])?;
    let is_array = choose(&["coordinate", "array"])? == 1;
    let has_values = choose(&["pattern", "real", "double", "integer"][is_array.into()..])? > 0;
    let mirror =
        [None, Some(1.0), Some(-1.0)][choose(&["general", "symmetric", "skew-symmetric"])?];
    Ok(Banner { is_array, has_values: has_values || is_array, mirror })
}

/// Reads a whole file.
pub fn parse_matrix(text: &str) -> Result<Matrix> {
    let Banner { is_array, has_values, mirror } = parse_banner(text)?;
    let mut lines = content_lines(text);
    let (size_line, line) = lines.next().context("it ends before the line with its size")?;
    let numbers = match is_array {
        true => fields(size_line, line, &["rows", "columns"])?,
        false => fields(size_line, line, &["rows", "columns", "entries"])?,
    };
    let numbers = numbers.iter().map(|field| parse(size_line, field, "a count below 2^32"));
    let numbers: Vec<u32> = numbers.collect::<Result<_>>()?;
    let (size, columns) = (numbers[0], numbers[1]);
    ensure!(size == columns, "line {size_line}: a matrix of {size} by {columns} is not square");

    // An array lists one column after another, from the diagonal down if it is mirrored.
    let top = |column| mirror.map_or(0, |sign| column + u32::from(sign < 0.0));
    let mut places = (0..size).flat_map(|column| (top(column)..size).map(move |row| [row, column]));
    let mut left = numbers.get(2).copied().unwrap_or(0);
    let too_many = |number| format!("line {number}: more entries than line {size_line} declares");

    let (mut entries, mut is_lower) = (Vec::new(), None);
    for (number, line) in lines {
        let index = |field: &str| match field.parse::<u32>() {
            Ok(index) if (1..=size).contains(&index) => Ok(index - 1),
            _ => Err(unexpected(number, field, &format!("an index from 1 to {size}"))),
        };
        let (at, value) = if is_array {
            let value = parse_value(number, fields(number, line, &["value"])?[0])?;
            (places.next().with_context(|| too_many(number))?, value)
        } else {
            let names = &["row", "column", "value"][..2 + usize::from(has_values)];
            let fields = fields(number, line, names)?;
            let value = fields.get(2).map_or(Ok(1.0), |field| parse_value(number, field))?;
            left = left.checked_sub(1).with_context(|| too_many(number))?;
            ([index(fields[0])?, index(fields[1])?], value)
        };
        if is_array && value == 0.0 {
            continue;
        }
        entries.push(Entry { at, value, line: number });
        if let Some(sign) = mirror.filter(|_| at[0] != at[1]) {
            ensure!(
                *is_lower.get_or_insert(at[0] > at[1]) == (at[0] > at[1]),
                "line {number}: entries lie on both sides of the diagonal: list one side, or call \
                 the matrix `general`"
            );
            entries.push(Entry { at: [at[1], at[0]], value: sign * value, line: number });
        }
    }
    if left > 0 || is_array && places.next().is_some() {
        bail!("line {size_line}: it declares more entries than the file has");
    }
    Ok(Matrix { size, entries })
}

/// The fields of a line that should have one for each of `names`.
fn fields<'t>(number: usize, line: &'t str, names: &[&str]) -> Result<Vec<&'t str>> {
    let fields: Vec<_> = line.split_whitespace().collect();
    ensure!(
        fields.len() == names.len(),
        unexpected(number, line, &format!("`{}`", names.join(" ")))
    );
    Ok(fields)
}

fn parse_value(number: usize, field: &str) -> Result<f64> {
    // Fortran writes `1.0D+00`.
    let value = field.replace(['D', 'd'], "e").parse().ok().filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| unexpected(number, field, "a finite number such as -1.5 or 2e3"))
}
