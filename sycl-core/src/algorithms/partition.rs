//! Partitions an algorithm's input into *tiles* or *runs*, and checks its lengths.
//!
//! A tile is the share of one work-group, whose items make coalesced loads. That suits a GPU. A run
//! is a contiguous share of one work-item, which suits a CPU.

use std::env;
use std::ops::Range;
use std::sync::LazyLock;

use crate::error::error;
use crate::{Aspect, Device, NdRange, Result};

/// The work-group size of a kernel on tiles.
pub(super) const GROUP: usize = 256;

/// The elements in one vector load.
pub(super) const CHUNK: usize = 4;

/// Work-group memory that is left for collectives.
const SPARE_LOCAL_BYTES: usize = 768;

/// The fewest elements that are worth a run of their own.
const MIN_RUN: usize = 1024;

const VARIABLE: &str = "SYCL_ALGORITHMS";

/// Whether tiles suit the device better than runs, unless `SYCL_ALGORITHMS` chooses.
pub(super) fn prefers_tiles(device: &Device) -> Result<bool> {
    static CHOICE: LazyLock<String> = LazyLock::new(|| {
        env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().trim().to_lowercase()
    });
    match CHOICE.as_str() {
        "" => Ok(device.has(Aspect::Gpu)),
        "tiles" => Ok(true),
        "runs" => Ok(false),
        other => Err(error!(InvalidLaunch, "{VARIABLE} is {other:?}, but takes `tiles` or `runs`")),
    }
}

/// Whether to use a kernel on tiles that needs sub-groups and `local_bytes` of work-group memory.
pub(super) fn takes_tiles(device: &Device, local_bytes: usize) -> Result<bool> {
    Ok(prefers_tiles(device)?
        && device.has(Aspect::SubGroups)
        && device.max_work_group_size() >= GROUP
        && device.local_mem_size() >= local_bytes + SPARE_LOCAL_BYTES)
}

/// A partition into runs, one for each work-item. The last few may be short or empty.
#[derive(Clone, Copy)]
pub(super) struct Runs {
    pub(super) count: usize,
    group_size: usize,
    run: usize,
    len: usize,
}

impl Runs {
    pub(super) fn of(device: &Device, len: usize) -> Self {
        let group_size =
            if device.has(Aspect::Gpu) { device.max_work_group_size().min(64) } else { 1 };
        let groups = len.div_ceil(MIN_RUN * group_size).clamp(1, 4 * device.max_compute_units());
        let count = groups * group_size;
        Self { count, group_size, run: len.div_ceil(count), len }
    }

    pub(super) fn launch(self) -> NdRange {
        NdRange::new(self.count, self.group_size)
    }

    pub(super) fn positions(self, run: usize) -> Range<usize> {
        run * self.run..self.len.min((run + 1) * self.run)
    }
}

pub(super) fn check_lengths(what: &str, input: usize, output: usize) -> Result<()> {
    if input == output {
        return Ok(());
    }
    Err(error!(
        InvalidAccess,
        "{what} must be of one length, but have {input} and {output} elements"
    ))
}

/// For algorithms that count in 32 bits.
pub(super) fn check_countable(algorithm: &str, len: usize) -> Result<()> {
    const MAX_LEN: usize = u32::MAX as usize - 0xffff;
    if len <= MAX_LEN {
        return Ok(());
    }
    Err(error!(InvalidLaunch, "`{algorithm}` takes at most {MAX_LEN} elements, but is given {len}"))
}
