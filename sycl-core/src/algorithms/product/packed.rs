//! Matrix multiplication for the `cpu` device, after Goto's algorithm.
//!
//! A work-group, and so a thread, computes a [block](blocks) of the output. For each step of `k` it packs the block's
//! rows of `a` in work-group memory, which stays in the second-level cache. It then packs one *panel* of columns of `b`
//! after another, for the first level, and multiplies that by all those rows.
//!
//! The items are vector lanes, and each has its own columns. So an element of a private array is a vector, and an
//! element of `a`, which all items read, is broadcast.

mod blocks;
mod host;
mod square;

use std::mem::MaybeUninit;

use sycl_abi::{intrinsics, on_device};

use self::blocks::{MAX_STRIP_ROWS, STRIP};
use self::square::{Square, WIDEST};
use super::element::{Factor, Sum};
use super::epilogue::{Epilogue, Finish, Store};
use super::grid::{Grid, Place};
use super::operand::{Operand, Product};
use crate::tiling::partition::prefers_tiles;
use crate::{Aspect, BackendKind, Element, Local, NdItem, Queue, Result, unroll};

const ITEMS: usize = WIDEST;

/// How much of `k` a step takes.
const DEPTH: usize = 128;

/// The distance between packed rows of `a`. It is no power of two, so that they fall in different sets of the cache.
const PITCH: usize = DEPTH + WIDEST;

/// The most columns that an item has of a panel.
const MAX_COLUMNS: usize = 2;

/// The columns that an item has of a panel. Their sums take two vector registers.
const fn columns<S>() -> usize {
    size_of::<[f32; MAX_COLUMNS]>() / size_of::<S>()
}

/// Multiplies, or returns false if the device is not one that these kernels are for.
pub(super) fn multiply<T: Factor>(
    queue: &Queue,
    product: &Product<T>,
    epilogue: &impl Epilogue<T::Sum>,
) -> Result<bool> {
    let (device, panel) = (queue.device(), ITEMS * columns::<T::Sum>());
    let most_rows = device.local_mem_size() / size_of::<[T::Sum; PITCH]>() / WIDEST * WIDEST;
    if !matches!(device.backend(), BackendKind::Cpu | BackendKind::Host)
        || prefers_tiles(device)?
        || !device.has(Aspect::SubGroups)
        || device.max_work_group_size() < ITEMS
        || most_rows == 0
    {
        return Ok(false);
    }
    let extent @ [rows, _] = blocks::choose(product, device.max_compute_units(), most_rows, panel);
    let grid = Grid::new(product, extent);
    queue.submit(|h| {
        let (a, b) = (Operand::bind(&h, &product.a), Operand::bind(&h, &product.b));
        let (packed, store) = (h.local(rows.next_multiple_of(WIDEST) * PITCH), epilogue.bind(&h));
        h.parallel_for(grid.launch(ITEMS), move |it| {
            let block = Block::new([a, b], &grid.place(&it, a.layout.extent[2]), extent);
            // SAFETY: each group has its own block, whose extent `blocks::choose` limits, and `packed` has its rows.
            unsafe {
                if !on_device() {
                    if it.local_id() == 0 {
                        host::multiply(&block, &store);
                    }
                } else if intrinsics::is_cpu_target() {
                    block.multiply(&it, packed, &store);
                }
            }
        })
    })?;
    Ok(true)
}

/// A group's part of the product. It is not empty.
struct Block<'h, T> {
    a: Operand<'h, T>,
    b: Operand<'h, T>,
    batch: usize,
    /// Its first row and column in the output, and how many of each it has.
    first: [usize; 2],
    extent: [usize; 2],
    k: usize,
}

impl<'h, T: Factor> Block<'h, T> {
    #[inline]
    fn new([a, b]: [Operand<'h, T>; 2], place: &Place, [rows, columns]: [usize; 2]) -> Self {
        let ([_, m, k], n) = (a.layout.extent, b.layout.extent[2]);
        let first @ [top, left] = [place.tile[0] * rows, place.tile[1] * columns];
        let extent = [rows.min(m.saturating_sub(top)), columns.min(n.saturating_sub(left))];
        Self { a, b, batch: place.batch, first, extent, k }
    }

    /// # Safety
    /// This is an image. The command stores the block only here, its strips have at most [`MAX_STRIP_ROWS`] in all, and
    /// `packed` has room for its rows, in whole squares.
    #[inline]
    unsafe fn multiply<U: Element>(
        &self,
        it: &NdItem<'_>,
        packed: Local<'_, T::Sum>,
        store: &Store<U, impl Finish<T::Sum, U>>,
    ) {
        let Self { a, b, batch, first: [top, left], extent: [rows, all_columns], k } = *self;
        let (lanes, id, columns) = (it.sub_group(), it.local_id(), const { columns::<T::Sum>() });
        let width = lanes.max_size().min(WIDEST);
        // A sub-group's vectors are side by side, so that it has whole cache lines.
        let (own, lane) = (lanes.group_id() * width, lanes.lane());
        let mut panel = Vectors::<T::Sum, { DEPTH * MAX_COLUMNS }>::new();
        let mut sums = Vectors::<T::Sum, { MAX_STRIP_ROWS * MAX_COLUMNS }>::new();
        for step in 0..k.div_ceil(DEPTH).max(1) {
            let (start, mut at) = (step * DEPTH, 0);
            let depth = k.saturating_sub(start).min(DEPTH);
            it.barrier();
            // SAFETY: each square starts in its operand, and is stored within the step's depth, rounded up. Sums are
            // set in the first step, from rows and panels that are packed to that depth.
            unsafe {
                for row in steps(rows, width) {
                    for offset in steps(depth, ITEMS) {
                        let square =
                            Square::load(&a, [batch, top + row, start + offset + own], lanes);
                        square.for_each(|index, value| {
                            packed.set_unchecked((row + index) * PITCH + offset + id, value)
                        });
                    }
                }
                it.barrier();
                for first in steps(all_columns, ITEMS * columns) {
                    let column = |vector| left + first + own * columns + vector * width;
                    for offset in steps(depth, width) {
                        for vector in 0..columns {
                            let square =
                                Square::load(&b, [batch, start + offset, column(vector)], lanes);
                            square
                                .for_each(|index, value| panel.set(offset + index, vector, value));
                        }
                    }
                    for strip in steps(rows, STRIP) {
                        let height = STRIP.min(rows - strip);
                        let mut done = 0;
                        while done < height {
                            let factors =
                                Factors { packed, row: strip + done, panel: &panel, depth };
                            // AVX-512 and NEON have 32 vector registers, and the others 16.
                            done += match height - done {
                                STRIP if width == WIDEST || cfg!(target_arch = "aarch64") => {
                                    factors.add::<STRIP>(&mut sums, at + done, step)
                                }
                                6 | 7 | 9.. => factors.add::<6>(&mut sums, at + done, step),
                                4.. => factors.add::<4>(&mut sums, at + done, step),
                                _ => factors.add::<1>(&mut sums, at + done, step),
                            };
                        }
                        for vector in 0..if start + depth == k { columns } else { 0 } {
                            for row in 0..height {
                                let id = [batch, top + strip + row, column(vector) + lane];
                                store.set_chunk(id, [sums.get(at + row, vector)]);
                            }
                        }
                        // The sums need not outlast the only step.
                        at += if k > DEPTH { STRIP } else { 0 };
                    }
                }
            }
        }
    }
}

/// The multiples of `step` below `end`.
#[inline]
fn steps(end: usize, step: usize) -> impl Iterator<Item = usize> {
    (0..end.div_ceil(step)).map(move |index| index.wrapping_mul(step))
}

/// An item's [`columns`] of some rows. Each access is of one element, which lets the CPU target interleave the lanes.
struct Vectors<S, const LEN: usize>(MaybeUninit<[S; LEN]>);

impl<S: Sum, const LEN: usize> Vectors<S, LEN> {
    #[inline(always)]
    fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline]
    fn index(row: usize, column: usize) -> usize {
        row.wrapping_mul(const { columns::<S>() }).wrapping_add(column)
    }

    /// # Safety
    /// It has been set.
    #[inline]
    unsafe fn get(&self, row: usize, column: usize) -> S {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ptr().cast::<S>().add(Self::index(row, column)).read() }
    }

    /// # Safety
    /// It is in bounds.
    #[inline]
    unsafe fn set(&mut self, row: usize, column: usize, value: S) {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_mut_ptr().cast::<S>().add(Self::index(row, column)).write(value) }
    }
}

/// The packed rows of `a` from `row`, and a panel.
struct Factors<'a, 'h, S> {
    packed: Local<'h, S>,
    row: usize,
    panel: &'a Vectors<S, { DEPTH * MAX_COLUMNS }>,
    depth: usize,
}

impl<S: Sum> Factors<'_, '_, S> {
    /// The micro-kernel: adds the products of `ROWS` rows to the `sums` from the row `at`, and returns `ROWS`.
    ///
    /// # Safety
    /// Those rows and the panel are packed to the depth. The sums are in bounds, and set unless `step` is the first.
    #[inline]
    unsafe fn add<const ROWS: usize>(
        &self,
        sums: &mut Vectors<S, { MAX_STRIP_ROWS * MAX_COLUMNS }>,
        at: usize,
        step: usize,
    ) -> usize {
        let (mut own, columns) = ([[S::ZERO; MAX_COLUMNS]; ROWS], const { columns::<S>() });
        // SAFETY: the caller's promise.
        unsafe {
            if step != 0 {
                unroll(ROWS, |i| unroll(columns, |j| own[i][j] = sums.get(at.wrapping_add(i), j)));
            }
            for k in 0..self.depth {
                let first = self.row.wrapping_mul(PITCH).wrapping_add(k);
                unroll(ROWS, |i| {
                    let left = self.packed.get_unchecked(first.wrapping_add(i.wrapping_mul(PITCH)));
                    unroll(columns, |j| {
                        own[i][j] = own[i][j].plus_product(left, self.panel.get(k, j))
                    });
                });
            }
            unroll(ROWS, |i| unroll(columns, |j| sums.set(at.wrapping_add(i), j, own[i][j])));
        }
        ROWS
    }
}
