//! Prints a profile's summary: the total, count and spread of each kernel's and transfer's times.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::trace::{self, Track};

/// All spans of one title on one device.
#[derive(Default)]
struct Row {
    durations: Vec<u64>,
    bytes: Option<u64>,
}

impl Row {
    fn total(&self) -> u64 {
        self.durations.iter().fold(0, |total, &duration| total.saturating_add(duration))
    }
}

/// A table for each device, and then one for the program's threads.
pub(super) fn of(tracks: &[Track<'_>]) -> String {
    let mut tables = BTreeMap::<_, BTreeMap<_, Row>>::new();
    for track in tracks {
        let rows = tables.entry((track.device.is_none(), track.device)).or_default();
        for span in &track.spans {
            let row = rows.entry(trace::title(span.activity)).or_default();
            row.durations.push(span.duration);
            row.bytes =
                trace::bytes(span.activity).map(|n| n.saturating_add(row.bytes.unwrap_or(0)));
        }
    }
    let table = |((_, device), rows): ((_, Option<&str>), _)| {
        format!("\n{}\n{}", device.unwrap_or("the program's threads"), table(rows))
    };
    tables.into_iter().map(table).collect()
}

fn table(rows: BTreeMap<String, Row>) -> String {
    let line = |cells: [&str; 6], title: &str| {
        format!("{}  {title}\n", cells.map(|cell| format!("{cell:>10}")).concat())
    };
    let all: f64 = rows.values().map(|row| row.total() as f64).sum();
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_cached_key(|(_, row)| Reverse(row.total()));

    let mut text = line(["total", "share", "count", "median", "least", "most"], "what");
    for (mut title, mut row) in rows {
        row.durations.sort_unstable();
        let (total, count) = (row.total(), row.durations.len());
        let share = format!("{:.1}%", 100.0 * total as f64 / all.max(1.0));
        let [median, least, most] = [count / 2, 0, count - 1].map(|at| time(row.durations[at]));
        if let Some(bytes) = row.bytes.map(|bytes| bytes as f64) {
            let rate = 1e9 * bytes / total.max(1) as f64;
            title += &format!(" of {} at {}/s", scaled(bytes, SIZES), scaled(rate, SIZES));
        }
        text += &line([&time(total), &share, &count.to_string(), &median, &least, &most], &title);
    }
    text
}

const SIZES: &[&str] = &["B", "kB", "MB", "GB", "TB"];

fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds as f64, &["ns", "us", "ms", "s"])
}

/// Three digits, in the largest unit that leaves a whole one. Each unit is a thousand of the last.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / 1000.0, unit + 1);
    }
    let decimals =
        if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}
