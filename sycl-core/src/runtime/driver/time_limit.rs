//! Keeps each of a driver's submissions well within its device's [time limit](DeviceInfo::time_limit).

use std::time::Duration;

use sycl_hal::{DeviceInfo, Result, Stream};

/// Work may take so many times as long as is expected of it before it reaches the limit.
const MARGIN: u32 = 40;

/// The same for work that would run far more slowly if it were divided further.
const NARROW_MARGIN: u32 = 4;

/// What is expected of a copy or a fill, over a slow bus.
const BYTES_PER_NANOSECOND: u64 = 4;

/// The same within the device's own memory.
const DEVICE_BYTES_PER_NANOSECOND: u64 = 40;

/// Each piece of a copy or a fill but the last is a multiple of this.
const PIECE_ALIGNMENT: u64 = 4096;

/// The most time that one submission should be expected to take, if the device has a limit.
#[inline]
pub(crate) fn budget(info: &DeviceInfo) -> Option<Duration> {
    info.time_limit.map(|limit| limit / MARGIN)
}

/// What replaces the `budget` for a driver's recording, and for work-groups that the device can run all at once.
pub(crate) fn extended(budget: Duration) -> Duration {
    budget.saturating_mul(MARGIN / NARROW_MARGIN)
}

/// The expected time of a copy or a fill.
pub(crate) fn of_transfer(bytes: usize, is_within_device: bool) -> Duration {
    let rate = if is_within_device { DEVICE_BYTES_PER_NANOSECOND } else { BYTES_PER_NANOSECOND };
    Duration::from_nanos(bytes as u64 / rate)
}

/// Calls `enqueue` with the offset and the size of each piece of a copy or a fill, which gets a submission of its own.
#[inline]
pub(crate) fn in_pieces(
    info: &DeviceInfo,
    stream: &mut dyn Stream,
    bytes: u64,
    mut enqueue: impl FnMut(&mut dyn Stream, u64, u64) -> Result<()>,
) -> Result<()> {
    let piece = budget(info).map(|it| (it.as_nanos() as u64).saturating_mul(BYTES_PER_NANOSECOND));
    let Some(piece) = piece.filter(|&piece| piece < bytes) else {
        return enqueue(stream, 0, bytes);
    };
    let piece = piece.next_multiple_of(PIECE_ALIGNMENT);
    (0..bytes).step_by(piece as usize).try_for_each(|at| {
        enqueue(stream, at, piece.min(bytes - at))?;
        stream.flush()
    })
}

/// What to add to the error of a device that is lost, if its limit may be the cause.
pub(crate) fn explanation(info: &DeviceInfo) -> Option<String> {
    info.time_limit.map(|limit| {
        format!(
            "The system resets this GPU when it works for about {limit:?} without a break. Launches \
             are split to avoid that, but a work-group cannot be: if one runs for long, divide its \
             work among more work-groups or more launches."
        )
    })
}
