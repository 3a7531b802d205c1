//! Edge lists: a line for each edge, with the numbers of its two vertices.
//!
//! Fields are parted by tabs, semicolons, commas or spaces, and may be in quotes. `#` and `%` start
//! comments. Lines of words may come first. If the last of them names the columns `source` and `target`,
//! or `from` and `to`, those are read. Otherwise the first two are, and others such as weights are ignored.

use anyhow::{Result, bail, ensure};

use crate::text::{content_lines, unexpected};

/// The edges, each from its first vertex to its second.
pub fn parse_edges(text: &str) -> Result<Vec<[u64; 2]>> {
    let lines = content_lines(text).map(|(number, line)| (number, line, fields(line)));
    let mut lines = lines.filter(|(.., fields)| fields.iter().any(|it| !it.is_empty())).peekable();
    let Some(&(first_number, first_line, _)) = lines.peek() else { bail!("it has no edges") };

    let mut names = Vec::new();
    let is_words = |fields: &[&str]| fields.iter().all(|field| field.parse::<f64>().is_err());
    while let Some((.., words)) = lines.next_if(|(.., fields)| is_words(fields)) {
        names = words;
    }
    let Some(width) = lines.peek().map(|(.., fields)| fields.len()) else {
        return Err(unexpected(first_number, first_line, "the numbers of two vertices"));
    };

    let columns = named_columns(&names);
    let edge = |(number, line, fields): (usize, &str, Vec<&str>)| {
        let [Some(from), Some(to)] = columns.map(|column| fields.get(column)) else {
            return Err(unexpected(number, line, "the numbers of two vertices"));
        };
        let edge = [parse_vertex(number, from)?, parse_vertex(number, to)?];
        // As where a number has a separator in it.
        let is_wider = fields.iter().skip(width).any(|field| !field.is_empty());
        ensure!(!is_wider, "line {number}: it has more fields than the first edge's {width}");
        Ok(edge)
    };
    lines.map(edge).collect()
}

/// Takes `7.0` and `7e+00`, as arrays of floats are saved, but not `7.000`, which may be seven thousand.
fn parse_vertex(number: usize, field: &str) -> Result<u64> {
    let is_ambiguous = field.split_once('.').is_some_and(|(_, rest)| rest == "000");
    let is_exact = |float: &f64| float.fract() == 0.0 && (0.0..2f64.powi(53)).contains(float);
    let float = field.parse().ok().filter(|float| is_exact(float) && !is_ambiguous);
    let vertex = field.parse().ok().or(float.map(|float| float as u64));
    vertex.ok_or_else(|| unexpected(number, field, "a vertex's number, in digits alone"))
}

fn fields(line: &str) -> Vec<&str> {
    // What follows a brace is an edge's attributes, as NetworkX writes them.
    let line = line.split('{').next().unwrap_or(line);
    let mut fields: Vec<_> = match [';', ','].into_iter().find(|&it| line.contains(it)) {
        Some(separator) if !line.trim().contains('\t') => line.split(separator).collect(),
        _ if line.trim().contains('\t') => line.trim_matches(' ').split('\t').collect(),
        _ => line.split_whitespace().collect(),
    };
    for field in &mut fields {
        let bare = field.trim();
        *field = bare.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(bare);
    }
    fields
}

fn named_columns(names: &[&str]) -> [usize; 2] {
    let find = |words: [&str; 3]| {
        names.iter().position(|name| words.iter().any(|word| name.eq_ignore_ascii_case(word)))
    };
    // A column with no name is a table's index.
    let first = names.iter().take_while(|name| name.is_empty()).count();
    match (find(["source", "src", "from"]), find(["target", "dst", "to"])) {
        (Some(from), Some(to)) => [from, to],
        _ => [first, first + 1],
    }
}
