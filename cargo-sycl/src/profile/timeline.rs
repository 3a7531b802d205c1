//! Writes a profile's timeline as JSON in the Trace Event Format, which Perfetto opens.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::json;

use super::trace::{self, Track};

/// Each device of each process is a group of rows, as are its threads.
pub(super) fn write(tracks: &[Track<'_>], file: &mut impl Write) -> io::Result<()> {
    let spans = tracks.iter().flat_map(|track| &track.spans);
    let zero = spans.map(|span| span.start).min().unwrap_or(0);
    let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    let mut before = "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [";
    let mut add = |event| write!(file, "{}\n{event}", std::mem::replace(&mut before, ","));

    let mut groups = BTreeMap::new();
    for (row, track) in (1..).zip(tracks) {
        // A viewer takes the row that has its group's number for a main thread, so none does.
        let next = tracks.len() + groups.len() + 1;
        let group = *groups.entry((track.process, track.device)).or_insert(next);
        for (kind, name) in
            [("process_name", track.device.unwrap_or("threads")), ("thread_name", track.name)]
        {
            add(
                json!({"ph": "M", "name": kind, "pid": group, "tid": row, "args": {"name": name}}),
            )?;
        }
        for span in &track.spans {
            let mut event = json!({
                "ph": "X", "name": trace::title(span.activity), "pid": group, "tid": row,
                "ts": microseconds(span.start - zero), "dur": microseconds(span.duration),
            });
            if let Some(bytes) = trace::bytes(span.activity) {
                event["args"] = json!({"bytes": bytes});
            }
            add(event)?;
        }
    }
    writeln!(file, "\n]}}")
}
