//! Adds help to rustc's error for a kernel that borrows from the host.
//!
//! That error is the borrow checker's, so no attribute of the library can word it.

use anstyle::{AnsiColor, Style};
use serde_json::Value;

use super::{Format, json};

const HELP: &str = "\
a kernel runs on a device, so it cannot borrow from the host
- for `self.field`, or anything behind a reference: copy it first, as in `let dt = self.dt;`, and capture the copy with `move`
- for a `Vec`, a slice or a string: put it in a `Buffer`
- for a `Buffer`: capture `h.read(&buffer)` or `h.write(&buffer)`, or in an iterator use `.with(&buffer)`
- for a closure or a value of a generic type: add `+ 'static` to its bounds";

/// The codes of the errors for a borrow that is too short. One such error has no code.
const CODES: [&str; 4] = ["E0310", "E0521", "E0597", "E0716"];

/// Parts of the calls that take a kernel.
const LAUNCHES: [&str; 4] = [".parallel_", "algorithms::", ".chunks(&", ".chunks_mut(&"];

/// If `line` is the JSON of such an error, the same with the help.
pub(crate) fn explain_borrow(line: &str, format: Format) -> Option<String> {
    let Format::Json { colour, short } = format else { return None };
    let mut error: Value = serde_json::from_str(line).ok()?;
    if !is_kernels_borrow(&error) {
        return None;
    }
    error["children"].as_array_mut()?.push(json::child("help", HELP));
    if !short {
        let style = if colour { AnsiColor::BrightCyan.on_default().bold() } else { Style::new() };
        let (rendered, help) =
            (error["rendered"].as_str()?.trim_end(), HELP.replace('\n', "\n      "));
        error["rendered"] = format!("{rendered}\n{style}help{style:#}: {help}\n\n").into();
    }
    Some(error.to_string())
}

fn is_kernels_borrow(error: &Value) -> bool {
    let is_about_a_borrow = match error["code"]["code"].as_str() {
        Some(code) => CODES.contains(&code),
        None => error["message"] == "lifetime may not live long enough",
    };
    is_about_a_borrow && list(&error["spans"]).any(requires_static_kernel)
}

/// Whether `span` is a call that takes a kernel, and is labelled as the one that needs `'static`.
///
/// rustc does not say which function is called, so this goes by the call's text up to its first closure.
fn requires_static_kernel(span: &Value) -> bool {
    let is_cause = span["label"].as_str().is_some_and(|label| label.contains("static"));
    let text: String = list(&span["text"]).filter_map(highlighted).collect();
    let call = text.split('|').next().unwrap_or_default();
    // Unlike a queue's, a collection's `iter` takes no argument.
    let is_chain = [".iter(", ".iter_mut("]
        .iter()
        .any(|source| call.split(source).skip(1).any(|rest| !rest.starts_with(')')));
    is_cause && (is_chain || LAUNCHES.iter().any(|launch| call.contains(launch)))
}

/// The part of a `line` that its span covers.
fn highlighted(line: &Value) -> Option<String> {
    let [start, end] = ["highlight_start", "highlight_end"].map(|key| line[key].as_u64());
    let characters = line["text"].as_str()?.chars().zip(1..);
    let covered = start?..end?;
    Some(characters.filter(|(_, column)| covered.contains(column)).map(|(it, _)| it).collect())
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
