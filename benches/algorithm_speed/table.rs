//! The results, as a Markdown table.

use std::fmt;

use sycl_benches::timing::Time;

use crate::cases::{Case, Work};
use crate::harness::Harness;

/// The least speed of the Vulkan back end at the largest size, as a share of the CUDA back end's.
const VULKAN_TARGET: f64 = 0.8;

const COLUMNS: &str = "\
| Algorithm | Size | Vendor (µs) | CUDA (µs) | Vulkan (µs) | Spread | CUDA's rate | CUDA / vendor (target) | Vulkan / CUDA (target) |
|---|--:|--:|--:|--:|--:|--:|---|---|";

pub(crate) fn heading(harness: &Harness) -> String {
    let [cuda, vulkan] = harness.queues.each_ref().map(|queue| queue.device().driver());
    format!("{}, under {cuda} and the Vulkan driver {vulkan}.\n\n{COLUMNS}", harness.device_name())
}

pub(crate) struct Row {
    pub(crate) case: &'static Case,
    pub(crate) size: usize,
    /// The vendor's, CUDA's and Vulkan's. `None` for one that failed.
    pub(crate) times: [Option<Time>; 3],
}

impl Row {
    /// The speed of one implementation as a share of another's.
    pub(crate) fn speed(&self, implementation: usize, other: usize) -> Option<f64> {
        Some(self.times[other]?.median / self.times[implementation]?.median)
    }

    pub(crate) fn size_name(&self) -> String {
        match self.case.work {
            Work::Product => self.size.to_string(),
            _ => format!("2^{}", self.size.ilog2()),
        }
    }

    fn rate(&self, Time { median, .. }: Time) -> String {
        let size = self.size as f64;
        match self.case.work {
            Work::Bytes(bytes) => format!("{:.0} GB/s", size * bytes as f64 / median / 1e9),
            Work::Keys => format!("{:.1} Gkeys/s", size / median / 1e9),
            Work::Product => format!("{:.1} TFLOP/s", 2.0 * size.powi(3) / median / 1e12),
        }
    }

    fn ratio(&self, implementation: usize, target: Option<f64>) -> String {
        let is_largest = Some(&self.size) == self.case.sizes.last();
        match (self.speed(implementation, implementation - 1), target.filter(|_| is_largest)) {
            (None, _) => String::new(),
            (Some(speed), None) => format!("{speed:.2}"),
            (Some(speed), Some(target)) if speed >= target => format!("{speed:.3} ({target:.2})"),
            (Some(speed), Some(target)) => format!("{speed:.3} ({target:.2}, **missed**)"),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "| {} | {} |", self.case.name, self.size_name())?;
        for time in self.times {
            match time {
                Some(time) => write!(f, " {:.1} |", time.median * 1e6)?,
                None => write!(f, " **failed** |")?,
            }
        }
        let spread = self.times.iter().flatten().map(|time| time.spread).fold(0.0, f64::max);
        let rate = self.times[1].map_or(String::new(), |time| self.rate(time));
        let (cuda, vulkan) = (self.ratio(1, self.case.target), self.ratio(2, Some(VULKAN_TARGET)));
        write!(f, " {:.0}% | {rate} | {cuda} | {vulkan} |", spread * 100.0)
    }
}
