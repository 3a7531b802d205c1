//! Reads the profile that a process wrote, and converts each stream's timestamps to the host's clock.

use std::collections::BTreeMap;

use sycl_abi::profile::{Activity, Record, VERSION};

use crate::error::{Error, Result};

/// A stream or a thread that did something.
#[derive(Debug)]
pub(super) struct Track<'a> {
    pub(super) process: usize,
    /// `None` for a thread.
    pub(super) device: Option<&'a str>,
    pub(super) name: &'a str,
    pub(super) spans: Vec<Span<'a>>,
}

/// Times are in nanoseconds, and `start` is since the Unix epoch.
#[derive(Debug)]
pub(super) struct Span<'a> {
    pub(super) activity: Activity<'a>,
    pub(super) start: u64,
    pub(super) duration: u64,
}

impl<'a> Track<'a> {
    /// The tracks in the file of one `process`.
    pub(super) fn all_in(file: &'a [u8], process: usize) -> Result<Vec<Self>> {
        let Some((&version, records)) = file.split_first_chunk() else { return Ok(Vec::new()) };
        match u32::from_le_bytes(version) {
            VERSION => {}
            other if other < VERSION => return Err(Error::ProfileVersion(other, "sycl-core")),
            other => return Err(Error::ProfileVersion(other, "cargo-sycl")),
        }
        let mut tracks = BTreeMap::new();
        for record in Record::decode_all(records) {
            match record {
                Record::Track { track, device, name } => {
                    tracks.insert(track, (Self { process, device, name, spans: Vec::new() }, 0));
                }
                Record::Span { track, activity, asked, start, duration } => {
                    let Some((track, zero)) = tracks.get_mut(&track) else { continue };
                    // A command cannot start before it is submitted, and on an idle device starts soon
                    // after. So the largest difference is the best estimate of the clock's offset.
                    *zero = asked.saturating_sub(start).max(*zero);
                    track.spans.push(Span { activity, start, duration });
                }
            }
        }
        let used = tracks.into_values().filter(|(track, _)| !track.spans.is_empty());
        Ok(used.map(|(track, zero)| track.starting_at(zero)).collect())
    }

    fn starting_at(mut self, zero: u64) -> Self {
        let mut free = 0;
        for span in &mut self.spans {
            span.start = span.start.saturating_add(zero);
            // A stream does one thing at a time, and a viewer drops spans that rounding has overlapped.
            if self.device.is_some() {
                span.start = span.start.max(free);
                free = span.start.saturating_add(span.duration);
            }
        }
        self
    }
}

/// An activity's name in the summary and the timeline.
pub(super) fn title(activity: Activity<'_>) -> String {
    match activity {
        Activity::Kernel(name) => format!("kernel {name}"),
        Activity::Compile(name) => format!("compile {name}"),
        Activity::Upload(_) => "upload".into(),
        Activity::Download(_) => "download".into(),
        Activity::Copy(_) => "copy".into(),
        Activity::Fill(_) => "fill".into(),
        Activity::Replay => "replay".into(),
        Activity::Wait => "wait".into(),
        Activity::HostTask => "host task".into(),
    }
}

/// How much a transfer moved.
pub(super) fn bytes(activity: Activity<'_>) -> Option<u64> {
    use Activity::{Copy, Download, Fill, Upload};
    match activity {
        Upload(bytes) | Download(bytes) | Copy(bytes) | Fill(bytes) => Some(bytes),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::summary;
    use super::*;

    fn file(version: u32) -> Vec<u8> {
        let span = |activity, asked, start, duration| Record::Span {
            track: 4,
            activity,
            asked,
            start,
            duration,
        };
        let records = [
            Record::Track { track: 4, device: Some("cuda:0 (GPU)"), name: "compute" },
            span(Activity::Upload(3_000_000), 9_000, 0, 150_000),
            span(Activity::Kernel("blur"), 10_000, 149_999, 1_000_000),
            span(Activity::Kernel("blur"), 5_009_500, 5_000_000, 1_850_000),
            span(Activity::Kernel("cut short"), 0, 0, 0),
        ];
        let mut bytes = version.to_le_bytes().to_vec();
        bytes.extend(records.iter().flat_map(Record::encode));
        bytes.pop();
        bytes
    }

    #[test]
    fn a_device_is_put_on_the_hosts_clock_and_summed_up() {
        let file = file(VERSION);
        let tracks = Track::all_in(&file, 0).unwrap();
        let starts: Vec<_> = tracks[0].spans.iter().map(|span| span.start).collect();
        assert_eq!(starts, [9_500, 159_500, 5_009_500]);
        insta::assert_snapshot!(summary::of(&tracks).trim(), @"
        cuda:0 (GPU)
             total     share     count    median     least      most  what
           2.85 ms     95.0%         2   1.85 ms   1.00 ms   1.85 ms  kernel blur
            150 us      5.0%         1    150 us    150 us    150 us  upload of 3.00 MB at 20.0 GB/s
        ");
    }

    #[test]
    fn another_version_says_which_to_upgrade() {
        for (version, older) in [(VERSION - 1, "sycl-core"), (VERSION + 1, "cargo-sycl")] {
            let error = Track::all_in(&file(version), 0).unwrap_err().to_string();
            assert!(error.ends_with(&format!("upgrade {older}")), "{error}");
        }
    }
}
