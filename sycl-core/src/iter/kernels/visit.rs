//! Runs a stage at some of its positions.

use std::mem::MaybeUninit;
use std::ops::Range;

use sycl_abi::{intrinsics, on_device};

use crate::iter::memory::Source;
use crate::iter::stage::Stage;
use crate::unroll;

/// The items of one position.
///
/// # Safety
/// It is below the source's length, and unless the stage is pure the launch visits it only here. `'a` ends with the kernel.
#[inline]
pub(crate) unsafe fn items_at<'a, S: Stage>(
    stage: &S,
    position: usize,
) -> impl Iterator<Item = S::Item<'a>> {
    let source = stage.source();
    // SAFETY: the caller's promise.
    stage.items(position, unsafe { source.item(position, source.load(position)) })
}

/// Folds the items of consecutive positions, of which those beyond the source's length have none.
///
/// # Safety
/// The launch visits them only here.
#[inline]
pub(crate) unsafe fn fold_run<S: Stage, A>(
    stage: &S,
    positions: Range<usize>,
    mut state: A,
    mut step: impl FnMut(A, S::Item<'_>) -> A,
) -> A {
    let (mut at, end) = (positions.start, positions.end.min(stage.source().len()));
    while at < end {
        // SAFETY: it is in bounds, and the caller's promise.
        state = unsafe { items_at(stage, at) }.fold(state, &mut step);
        at = at.wrapping_add(1);
    }
    state
}

/// Calls `visit` with each index below `N`, and the items of its position. It issues all loads first, so
/// that they overlap and neighbours merge.
///
/// # Safety
/// As for [`items_at`], with each position.
#[inline]
pub(crate) unsafe fn visit_batch<S: Stage, const N: usize>(
    stage: &S,
    position: impl Fn(usize) -> usize,
    mut visit: impl FnMut(usize, S::Item<'_>),
) {
    let (source, mut loaded) = (stage.source(), [MaybeUninit::uninit(); N]);
    // SAFETY: the caller's promise, and the first loop initialises all that the second reads.
    unsafe {
        unroll(N, |index| loaded[index] = MaybeUninit::new(source.load(position(index))));
        unroll_if_short(N, |index| {
            let at = position(index);
            let input = source.item(at, loaded[index].assume_init());
            stage.items(at, input).for_each(|item| visit(index, item));
        });
    }
}

/// As [`visit_batch`], where each `C` positions are the chunk that `chunk` gives for their index. Their loads are wide
/// whatever LLVM makes of the arithmetic.
///
/// # Safety
/// As for [`items_at`], with each position.
#[inline]
pub(crate) unsafe fn visit_chunks<S: Stage, const N: usize, const C: usize>(
    stage: &S,
    chunk: impl Fn(usize) -> usize,
    mut visit: impl FnMut(usize, S::Item<'_>),
) {
    const { assert!(N.is_multiple_of(C)) };
    let (source, mut loaded) = (stage.source(), [MaybeUninit::uninit(); N]);
    // SAFETY: the caller's promise, and the first loop initialises all that the second reads.
    unsafe {
        unroll(N / C, |outer| {
            let inputs = source.load_chunk::<C, false>(chunk(outer));
            unroll(C, |inner| loaded[C * outer + inner] = MaybeUninit::new(inputs[inner]));
        });
        unroll_if_short(N, |index| {
            let at = chunk(index / C).wrapping_mul(C).wrapping_add(index % C);
            let input = source.item(at, loaded[index].assume_init());
            stage.items(at, input).for_each(|item| visit(index, item));
        });
    }
}

/// As [`fold_run`], for runs that are mostly short, whose ends a CPU would mispredict. A short run always does the
/// same number of loads, so cheap steps need no branch.
///
/// # Safety
/// The positions are below the source's length, and the launch visits them only here.
#[inline]
pub(crate) unsafe fn fold_short_run<S: Stage, A: Copy>(
    stage: &S,
    positions: Range<usize>,
    mut state: A,
    mut step: impl FnMut(A, S::Item<'_>) -> A,
) -> A {
    const SHORT: usize = 16;
    let last = positions.end.wrapping_sub(positions.start).wrapping_sub(1);
    if last >= SHORT || size_of::<<S::Source as Source>::Loaded>() > size_of::<u64>() {
        // SAFETY: the caller's promise.
        return unsafe { fold_run(stage, positions, state, step) };
    }
    let source = stage.source();
    unroll_if_short(SHORT, |index| {
        let at = positions.start.wrapping_add(index.min(last));
        // SAFETY: the position is in the run, and gives its item only once.
        unsafe {
            let loaded = source.load(at);
            if index <= last {
                state = stage.items(at, source.item(at, loaded)).fold(state, &mut step);
            }
        }
    });
    state
}

/// Calls `body` with each position in turn, in a loop that is unrolled if that is short. It is for loops that cannot be
/// vectorised, in which a CPU would spend much of its time on the counter.
#[inline]
pub(crate) fn serially(Range { start: mut at, end }: Range<usize>, mut body: impl FnMut(usize)) {
    const STEP: usize = 4;
    let whole = at.wrapping_add(end.saturating_sub(at) / STEP * STEP);
    while at != whole {
        unroll_if_short(STEP, |index| body(at.wrapping_add(index)));
        at = at.wrapping_add(STEP);
    }
    while at < end {
        body(at);
        at = at.wrapping_add(1);
    }
}

/// As [`unroll`], for a body with the user's code, which may be too long to copy.
#[inline]
pub(crate) fn unroll_if_short(count: usize, mut body: impl FnMut(usize)) {
    let mut index = 0;
    while index < count {
        if on_device() {
            // SAFETY: this is an image.
            unsafe { intrinsics::unroll_if_short(index) };
        }
        body(index);
        index = index.wrapping_add(1);
    }
}

/// Says that the kernel works on runs.
#[inline]
pub(crate) fn expect_runs() {
    if on_device() {
        // SAFETY: this is an image.
        unsafe { intrinsics::expect_serial_items() };
    }
}

/// The bytes of registers that a position of `S` takes, as an input or as a `T`.
pub(crate) const fn bytes_of<S: Stage, T>() -> usize {
    let (input, output) = (size_of::<<S::Source as Source>::Loaded>(), size_of::<T>());
    if input > output { input } else { output }
}
