//! Writes a report in the JSON of `rustc --error-format=json`, which cargo and editors read.

use serde_json::{Value, json};

use super::source::Excerpt;
use super::{Label, Report};

pub(super) fn diagnostic(report: &Report, rendered: &str) -> Value {
    let notes = report.notes.iter().map(|note| child("note", note));
    let help = report.help.iter().map(|help| child("help", help));
    let spans = report.labels.iter().enumerate().map(|(index, label)| span(label, index == 0));
    json!({
        "$message_type": "diagnostic",
        "message": report.message,
        "code": null,
        "level": report.severity,
        "spans": spans.collect::<Vec<_>>(),
        "children": notes.chain(help).collect::<Vec<_>>(),
        "rendered": rendered,
    })
}

pub(super) fn child(level: &str, message: &str) -> Value {
    json!({
        "message": message,
        "code": null,
        "level": level,
        "spans": [],
        "children": [],
        "rendered": null,
    })
}

fn span(label: &Label, is_primary: bool) -> Value {
    let location = &label.location;
    let column = location.column.max(1) as usize;
    let (bytes, columns, text) = match Excerpt::at(location) {
        Some(excerpt) => {
            let columns = excerpt.column(excerpt.span.start)..excerpt.column(excerpt.span.end);
            let text = json!([{
                "text": excerpt.text[excerpt.line],
                "highlight_start": columns.start,
                "highlight_end": columns.end,
            }]);
            (excerpt.span, columns, text)
        }
        None => (0..0, column..column, json!([])),
    };
    json!({
        "file_name": location.file,
        "byte_start": bytes.start,
        "byte_end": bytes.end,
        "line_start": location.line,
        "line_end": location.line,
        "column_start": columns.start,
        "column_end": columns.end,
        "is_primary": is_primary,
        "text": text,
        "label": label.text,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    })
}
