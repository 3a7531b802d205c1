//! Partitions an input into *tiles* or *runs*, and checks its lengths.
//!
//! A tile is the share of one work-group, whose items make coalesced loads. That suits a GPU. A run
//! is a contiguous share of one work-item, which suits a CPU.

use std::env;
use std::ops::Range;
use std::sync::LazyLock;

use crate::error::error;
use crate::{Aspect, Device, NdRange, Result};

/// The work-group size of a kernel on tiles.
pub(crate) const GROUP: usize = 256;

/// The smallest sub-group that a kernel on tiles has room for.
pub(crate) const MIN_LANES: usize = 4;

/// The elements in one vector load.
pub(crate) const CHUNK: usize = 4;

/// Work-group memory that is left for collectives.
const SPARE_LOCAL_BYTES: usize = 768;

/// The work-items that a compute unit of a GPU holds at once.
pub(crate) const UNIT_THREADS: usize = 2048;

/// Enough that a CPU's cores finish at nearly the same time.
const RUNS_PER_CORE: usize = 32;

/// The most elements that can be counted in 32 bits, with room for a tile beyond them.
pub(crate) const MAX_COUNTABLE: usize = u32::MAX as usize - 0xffff;

const VARIABLE: &str = "SYCL_ALGORITHMS";

/// Whether tiles suit the device better than runs, unless `SYCL_ALGORITHMS` chooses.
pub(crate) fn prefers_tiles(device: &Device) -> Result<bool> {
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
pub(crate) fn takes_tiles(device: &Device, local_bytes: usize) -> Result<bool> {
    Ok(prefers_tiles(device)?
        && device.has(Aspect::SubGroups)
        && device.info().min_sub_group_size as usize >= MIN_LANES
        && device.max_work_group_size() >= GROUP
        && device.local_mem_size() >= local_bytes + SPARE_LOCAL_BYTES)
}

/// A partition into runs, one for each work-item. The last few may be short or empty.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub(crate) count: usize,
    group_size: usize,
    pub(crate) run: usize,
    len: usize,
}

impl Runs {
    /// Enough runs to keep the device busy however costly an element is, each of `shortest` or more and
    /// a power of two long.
    pub(crate) fn filling(device: &Device, len: usize, shortest: usize) -> Self {
        let per_unit = if device.has(Aspect::Gpu) { UNIT_THREADS } else { RUNS_PER_CORE };
        let run = len.div_ceil(per_unit * device.max_compute_units().max(1));
        Self::with_length(device, len, run.max(shortest).next_power_of_two())
    }

    /// For elements that are independent: one for each work-item of a GPU, whose accesses are then coalesced, and long
    /// runs on a CPU.
    pub(crate) fn coalescing(device: &Device, len: usize) -> Self {
        if !device.has(Aspect::Gpu) {
            return Self::filling(device, len, 1);
        }
        let group_size = device.max_work_group_size().min(GROUP);
        Self { count: len.max(1).next_multiple_of(group_size), group_size, run: 1, len }
    }

    /// Runs of `run` elements, and at least one.
    pub(crate) fn with_length(device: &Device, len: usize, run: usize) -> Self {
        let group_size = if len <= run { 1 } else { Self::group_size(device) };
        Self { count: len.div_ceil(run).max(1).next_multiple_of(group_size), group_size, run, len }
    }

    fn group_size(device: &Device) -> usize {
        if device.has(Aspect::Gpu) { device.max_work_group_size().min(64) } else { 1 }
    }

    pub(crate) fn launch(self) -> NdRange {
        NdRange::new(self.count, self.group_size)
    }

    pub(crate) fn positions(self, run: usize) -> Range<usize> {
        let start = run.wrapping_mul(self.run);
        start..self.len.min(start.wrapping_add(self.run))
    }
}

pub(crate) fn check_lengths(what: &str, input: usize, output: usize) -> Result<()> {
    if input == output {
        return Ok(());
    }
    Err(error!(
        InvalidAccess,
        "{what} must be of one length, but have {input} and {output} elements"
    ))
}

/// For algorithms that count in 32 bits.
pub(crate) fn check_countable(algorithm: &str, len: usize) -> Result<()> {
    if len <= MAX_COUNTABLE {
        return Ok(());
    }
    Err(error!(
        InvalidLaunch,
        "`{algorithm}` takes at most {MAX_COUNTABLE} elements, but is given {len}"
    ))
}
