//! The times, as a Markdown table.

use std::fmt;

use sycl::BackendKind;

use crate::case::Case;

/// Marks a kernel that is bound by multiply-adds.
const MARK: &str = "†";

/// A version of a kernel.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Column {
    Twin,
    UnfusedTwin,
    Ours { backend: BackendKind, relaxed: bool },
}

impl Column {
    pub(crate) fn may_fuse(self) -> bool {
        matches!(self, Self::Twin | Self::Ours { relaxed: true, .. })
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Twin => f.write_str("nvcc"),
            Self::UnfusedTwin => f.write_str("nvcc `-fmad=false`"),
            Self::Ours { backend, relaxed: false } => write!(f, "{backend}"),
            Self::Ours { backend, relaxed: true } => write!(f, "{backend}, `relax()`"),
        }
    }
}

/// Our columns, each with its ratios so far. A version that failed has none.
pub(crate) struct Table(Vec<(Column, Vec<Option<f64>>)>);

impl Table {
    pub(crate) fn new(backends: &[BackendKind]) -> Self {
        let columns = [false, true].into_iter().flat_map(|relaxed| {
            backends.iter().map(move |&backend| (Column::Ours { backend, relaxed }, Vec::new()))
        });
        Self(columns.collect())
    }

    pub(crate) fn heading(&self) -> String {
        let ours: String = self.0.iter().map(|(column, _)| format!(" {column} |")).collect();
        let rule = "--:|".repeat(2 + self.0.len());
        format!(
            "| Kernel | {} (µs) | {} (µs) |{ours}\n|---|{rule}",
            Column::Twin,
            Column::UnfusedTwin
        )
    }

    pub(crate) fn row(&mut self, name: &str, case: &Case, times: &[(Column, f64)]) -> String {
        let seconds = |of| times.iter().find(|&&(column, _)| column == of).map(|&(_, time)| time);
        let mark = if case.is_bound_by_multiply_adds { MARK } else { "" };
        let mut row = format!("| `{name}`{mark} |");
        for column in [Column::Twin, Column::UnfusedTwin] {
            row += &cell(seconds(column).map(|seconds| seconds * 1e6), 1);
        }
        for (column, ratios) in &mut self.0 {
            if column.may_fuse() && !case.has_floats {
                row += " |";
                continue;
            }
            let is_unfused = case.is_bound_by_multiply_adds && !column.may_fuse();
            let twin = seconds(if is_unfused { Column::UnfusedTwin } else { Column::Twin });
            let ratio = twin.zip(seconds(*column)).map(|(twin, ours)| twin / ours);
            row += &cell(ratio, 2);
            ratios.push(ratio);
        }
        row
    }

    /// A column with a failure has no mean and no worst ratio.
    pub(crate) fn summary(&self) -> String {
        let row = |title, summarise: fn(&[f64]) -> f64| {
            let cells = self.0.iter().map(|(_, ratios)| {
                match ratios.iter().copied().collect::<Option<Vec<_>>>() {
                    Some(ratios) if ratios.is_empty() => " |".into(),
                    ratios => cell(ratios.as_deref().map(summarise), 2),
                }
            });
            format!("| **{title}** | | |{}\n", cells.collect::<String>())
        };
        let mean = |all: &[f64]| all.iter().product::<f64>().powf(1.0 / all.len() as f64);
        let worst = |all: &[f64]| all.iter().copied().fold(f64::INFINITY, f64::min);
        let note = "Bound by multiply-adds, so default arithmetic is compared with `-fmad=false`.";
        format!("{}{}\n{MARK} {note}", row("Geometric mean", mean), row("Worst", worst))
    }
}

fn cell(value: Option<f64>, digits: usize) -> String {
    value.map_or(" **failed** |".into(), |value| format!(" {value:.digits$} |"))
}
