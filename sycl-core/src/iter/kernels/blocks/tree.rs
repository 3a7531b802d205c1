//! Finishes a window's blocks in later launches than the one that started them, for a GPU.
//!
//! A few *sweeps* build a Fenwick tree of the summaries, of radix `1 << RADIX_BITS`. The combined summary of the
//! `n`-th block then covers as many blocks as the lowest digit of `n` that is not zero is worth.

use super::window::{Kept, Window};
use super::{Block, Finish};
use crate::iter::kernels::visit::expect_runs;
use crate::tiling::partition::{GROUP, Runs};
use crate::{Aspect, Device, Handler};

const RADIX_BITS: u32 = 5;
const RADIX: usize = 1 << RADIX_BITS;

/// What a launch does. They share one kernel, which is seldom run, so that a program has less to build.
#[derive(Clone, Copy)]
enum Step {
    /// Scans runs of every `1 << shift`-th summary. The first sweep also links them.
    Sweep { shift: u32 },
    /// Finishes each block, with `1 << shift` lanes.
    Finish { shift: u32 },
}

/// Adds the launches, after the one that has filled the window's summaries.
pub(super) fn finish<F: Finish>(h: &Handler<'_>, device: &Device, window: Window<F>) {
    let launch = |items, step| {
        let _ = h.another().parallel_for(Runs::with_length(device, items, 1).launch(), move |it| {
            expect_runs();
            // SAFETY: the launches come in their order, and each item has its own index.
            unsafe {
                let len = window.summaries.len();
                match step {
                    Step::Sweep { shift } => sweep(&window, it.global_id(), shift, len),
                    Step::Finish { shift } => finish_block(&window, it.global_id(), shift, len),
                }
            }
        });
    };
    let blocks = window.blocks(usize::MAX);
    for shift in (0..blocks.max(2).ilog2()).step_by(RADIX_BITS as usize) {
        launch((blocks >> shift).div_ceil(RADIX), Step::Sweep { shift });
    }
    let lanes = if device.has(Aspect::Gpu) { window.size.min(GROUP) } else { 1 };
    launch(blocks * lanes, Step::Finish { shift: lanes.ilog2() });
}

/// # Safety
/// The blocks have been started and the earlier sweeps have run. No other work-item has this `run`.
#[inline]
unsafe fn sweep<F: Finish>(window: &Window<F>, run: usize, shift: u32, len: usize) {
    let (summaries, first, mut total) = (window.summaries, run << RADIX_BITS, None);
    for entry in first..first.wrapping_add(RADIX).min(window.blocks(len).wrapping_shr(shift)) {
        let block = entry.wrapping_add(1).wrapping_shl(shift).wrapping_sub(1);
        // SAFETY: the block has positions, and is in this run alone.
        unsafe {
            let own = match (shift, block.checked_sub(1)) {
                (0, Some(previous)) => {
                    window.link(block, Some(summaries.get(previous, Kept::Started)))
                }
                (0, None) => window.link(block, window.carry()),
                _ => summaries.get(block, Kept::Combined),
            };
            let through = window.after(total, own);
            summaries.set(block, Kept::Combined, through);
            total = Some(through);
        }
    }
}

/// # Safety
/// All sweeps have run. No other work-item has this `id`.
#[inline]
unsafe fn finish_block<F: Finish>(window: &Window<F>, id: usize, shift: u32, len: usize) {
    let (index, lanes) = (id.wrapping_shr(shift), 1usize.wrapping_shl(shift));
    // SAFETY: each block has its summaries. One lane of the last closes the window, or else the first item.
    unsafe {
        let Some(block) = window.block(index, len, index) else {
            if id == 0 {
                window.close(None, len);
            }
            return;
        };
        let (mut in_window, mut left) = (None, index);
        while left > 0 {
            let earlier = window.summaries.get(left.wrapping_sub(1), Kept::Combined);
            in_window =
                Some(in_window.map_or(earlier, |later| window.finish.combine(earlier, later)));
            left &= !(RADIX - 1).wrapping_shl(left.trailing_zeros() / RADIX_BITS * RADIX_BITS);
        }
        let before = in_window.map(|it| window.after(window.carry(), it)).or(window.carry());

        let block = Block { lane: id & lanes.wrapping_sub(1), lanes, ..block };
        let own = window.summaries.get(index, Kept::Linked);
        window.finish.finish(block, before, own);
        if block.leads() && index.wrapping_add(1) == window.blocks(len) {
            window.close(Some(window.after(before, own)), len);
        }
    }
}
