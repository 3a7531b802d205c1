//! Puts a chain's items in a buffer, and chooses that buffer's size.
//!
//! The closures run once, so the room for their items is allocated before their number is known. A chain
//! too long for that is run in *windows* of its positions.

use std::ops::Range;

use super::chain::{Chain, Length, first_of};
use super::kernels;
use super::output::Output;
use super::stage::{Arity, Stage};
use crate::error::error;
use crate::tiling::partition::CHUNK;
use crate::{Buffer, Device, Element, Queue, Result};

/// One window's output takes at most this fraction of the device's memory.
const MEMORY_FRACTION: usize = 8;

/// The room that the items of a `flat_map` get: so many for each position, and at least so many bytes.
const EXPANSION: (usize, usize) = (16, 128 << 20);

/// A result that fills less than this fraction of its room moves to a buffer of its own size.
const SLACK: usize = 4;

type ArityOf<C> = <<C as Chain>::Stage as Stage>::Arity;

/// All the items. It waits, unless the host knows their number.
pub(super) fn to_buffer<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
) -> Result<Buffer<T>>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    if !(ArityOf::<C>::IS_ONE && length.is_exact) {
        queue.check_can_wait("a chain of unknown length", "store it with `collect_into`")?;
    }
    match with_count(queue, chain, length)? {
        (buffer, None) => Ok(buffer),
        (buffer, Some(count)) => cut(queue, buffer, count.get(0)?),
    }
}

/// A buffer that starts with all the items, and their number unless they fill it. It waits only if they may
/// need more than one window.
pub(super) fn with_count<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
) -> Result<(Buffer<T>, Option<Buffer<usize>>)>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let (output, count) = (Output::new(length.most), Output::new(1));
    if const { ArityOf::<C>::IS_ONE } {
        let count = (!length.is_exact).then_some(count);
        store::<_, _, false>(queue, chain, length, &output, count.as_ref())?;
        return Ok((output.buffer, count.map(|count| count.buffer)));
    }
    if ArityOf::<C>::EXPANDS || length.most > room::<T>(queue.device()) {
        queue.check_can_wait("a chain of unknown length", "store it with `collect_into`")?;
        return Ok((in_windows(queue, chain, length.most)?, None));
    }
    kernels::compact(queue, chain, 0..length.most, length.most, &output, &count)?;
    Ok((output.buffer, Some(count.buffer)))
}

/// Puts the items at the start of `output`, and their number in `count`. It does not wait.
pub(super) fn into<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
    output: &Buffer<T>,
    count: &Buffer<usize>,
) -> Result<()>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let (count, most, room) = (first_of(count, "the count")?, length.most, output.len());
    output.check()?;
    if const { !ArityOf::<C>::IS_ONE } {
        kernels::compact(
            queue,
            chain,
            0..most,
            room,
            &Output::keeping(output),
            &Output::replacing(&count),
        )?;
    } else if !length.is_exact || most <= room {
        let output = if length.is_exact {
            Output::replacing(&output.slice(..most))
        } else {
            Output::keeping(output)
        };
        store::<_, _, true>(queue, chain, length, &output, Some(&Output::replacing(&count)))?;
    } else {
        return Err(error!(
            InvalidAccess,
            "the chain has {most} items, but the output has room for {room}"
        ));
    }
    if ArityOf::<C>::EXPANDS || most > room {
        kernels::check_room(queue, "collect_into", output, &count)?;
    }
    Ok(())
}

fn store<C: for<'a> Chain<Item<'a> = T>, T: Element, const COUNTS: bool>(
    queue: &Queue,
    chain: &mut C,
    length: Length,
    output: &Output<T>,
    count: Option<&Output<usize>>,
) -> Result<()> {
    let stored = if length.is_exact { chain.store(queue, output, count) } else { None };
    stored.unwrap_or_else(|| {
        kernels::store::<_, _, COUNTS>(queue, chain, length, output, count).map(drop)
    })
}

/// The most items that one window has room for.
fn room<T>(device: &Device) -> usize {
    let bytes = (device.global_mem_size() / MEMORY_FRACTION).min(device.max_mem_alloc_size() / 2);
    (bytes / size_of::<T>().max(1)).clamp(1, 1 << 31)
}

fn in_windows<C, T: Element>(queue: &Queue, chain: &mut C, len: usize) -> Result<Buffer<T>>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let (factor, bytes) = if ArityOf::<C>::EXPANDS { EXPANSION } else { (1, 0) };
    let most = room::<T>(queue.device());
    let step = (most / factor).max(1).next_multiple_of(CHUNK);
    let mut parts = Vec::new();
    // An empty chain still has its window, which checks a length on the device.
    for start in (0..len.max(1)).step_by(step) {
        let window = start..len.min(start.saturating_add(step));
        let room = (factor * window.len()).max(most.min(bytes / size_of::<T>().max(1)));
        parts.push(of_window(queue, chain, window, room)?);
    }
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let (all, mut start) = (Output::new(parts.iter().map(Buffer::len).sum()).buffer, 0);
    for part in parts {
        queue.submit(|h| h.copy(&part, &all.slice(start..start + part.len())))?;
        start += part.len();
    }
    Ok(all)
}

fn of_window<C, T: Element>(
    queue: &Queue,
    chain: &mut C,
    window: Range<usize>,
    room: usize,
) -> Result<Buffer<T>>
where
    C: for<'a> Chain<Item<'a> = T>,
{
    let mut run = |room| {
        let (output, count) = (Output::new(room), Output::new(1));
        kernels::compact(queue, chain, window.clone(), room, &output, &count)?;
        Result::<_>::Ok((output.buffer, count.buffer.get(0)?))
    };
    let (buffer, count) = run(room)?;
    if count <= room {
        return cut(queue, buffer, count);
    }
    // A kernel cannot get more memory, so the items beyond were only counted. Running the closures again
    // changes no result, unless they change the source.
    drop(buffer);
    if !C::Stage::HAS_EFFECTS
        && let (buffer, again) = run(count)?
        && again == count
    {
        return Ok(buffer);
    }
    Err(error!(
        OutOfMemory,
        "`flat_map` gave {count} items where there was room for {room}, and its closures cannot run again \
         because they have effects: give `collect_into` a buffer that is large enough"
    ))
}

/// The first `len` elements of `buffer`, which need not have set the others.
fn cut<T: Element>(queue: &Queue, buffer: Buffer<T>, len: usize) -> Result<Buffer<T>> {
    let start = buffer.slice(..len);
    if len >= buffer.len() / SLACK { Ok(start) } else { start.to_buffer(queue) }
}
