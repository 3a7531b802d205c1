//! Matrix multiplication with double-buffered tiles in work-group memory, for any GPU.
//!
//! Each item keeps 8 × 8 sums in registers. A group's items are a grid of `down × across`, repeated in `slices` that
//! each take their own share of a step of `k`. That [shape] and the operands' layouts are specialisation constants, so
//! one kernel serves for all, and a driver still compiles only what a launch needs.

mod shape;
mod staging;

use self::shape::Shape;
use self::staging::{Loader, Staging};
use super::aligned::LocalChunks;
use super::element::{Factor, Sum};
use super::epilogue::Epilogue;
use super::grid::Grid;
use super::operand::{Operand, Product};
use super::split::{self, Sums};
use crate::tiling::partition::CHUNK;
use crate::{NdItem, Queue, Result, Specialised, unroll};

/// An item has so many rows and columns of sums, as two chunks of each that lie half a tile apart.
const SIDE: usize = 2 * CHUNK;

/// How much of `k` an item takes in a step.
const DEPTH: usize = 8;

/// How many of its rows of sums an item passes through work-group memory at a time.
const PASS_ROWS: usize = 2;

/// An item's share of a row or a column of a tile.
type Fragment<S> = [[S; CHUNK]; 2];

type Tiles<'h, S> = LocalChunks<'h, S, CHUNK>;

pub(super) fn multiply<T: Factor>(
    queue: &Queue,
    product: &Product<T>,
    epilogue: &impl Epilogue<T::Sum>,
) -> Result<()> {
    let (shape, parts) = shape::choose(queue.device(), product);
    let grid = Grid::new(product, shape.tile(), parts);
    queue.submit(|h| {
        // Both have a line for each row or column of the output, along which `k` runs.
        let (a, b) = (Operand::bind(&h, &product.a), Operand::bind(&h, &product.b).transposed());
        let stagings = Staging::of_both(shape, [&a, &b]).map(Specialised::new);
        let tiles = Tiles::new(&h, shape.local_chunks());
        let output = Sums::bind(&h, product, grid.parts, epilogue.bind(&h));
        let (items, shape) = (shape.items(), Specialised::new(shape));
        let _ = h.earlier().parallel_for(grid.launch(items), move |it| {
            let (shape, place) = (shape.get(), grid.place(&it));
            let loaders = [
                Loader::new(a, stagings[0].get(), &it, &place, 0),
                Loader::new(b, stagings[1].get(), &it, &place, 1),
            ];
            let ([rows, _, columns], [down, across]) = (shape.tile(), place.tile);
            // SAFETY: all was made for this shape, and each group has its own tile or part.
            unsafe {
                let sums = sum_products(&it, shape, tiles, loaders, place.depths.len());
                add_slices(&it, shape, tiles, sums, |[row, chunk], sums| {
                    let id = [down * rows + row, across * (columns / CHUNK) + chunk];
                    output.set_chunk(&place, id, sums)
                });
            }
        });
        // SAFETY: the groups cover the output, and each item has several chunks of the tiles.
        unsafe { output.finish(h, tiles, items) }
    })?;
    Ok(())
}

/// The item's sums over its slice of `depth` products.
///
/// # Safety
/// The launch, `tiles` and the loaders are those of `shape`.
#[inline]
unsafe fn sum_products<T: Factor>(
    it: &NdItem<'_, [usize; 3]>,
    shape: Shape,
    tiles: Tiles<'_, T::Sum>,
    [mut a, mut b]: [Loader<'_, T>; 2],
    depth: usize,
) -> [Fragment<T::Sum>; SIDE] {
    let [slice, down, across] = shape.position(it.local_id()[2] as u32);
    let (mut left, mut right) = (a.reader(slice, down), b.reader(slice, across));
    let (mut sums, step) = ([[[T::Sum::ZERO; CHUNK]; 2]; SIDE], shape.tile()[1]);
    let mut add = |(left, right): (Fragment<T::Sum>, Fragment<T::Sum>)| {
        unroll(SIDE, |i| {
            unroll(SIDE, |j| {
                let sum = &mut sums[i][j / CHUNK][j % CHUNK];
                *sum = sum.plus_product(left[i / CHUNK][i % CHUNK], right[j / CHUNK][j % CHUNK]);
            })
        })
    };
    // SAFETY: the caller's promise. A barrier lies between the writes of a stage and its reads, and between those and
    // its next writes.
    unsafe {
        let loaded = (a.load(depth), b.load(depth));
        a.store(tiles, loaded.0);
        b.store(tiles, loaded.1);
        it.barrier();
        let mut fragments = (left.get(tiles, 0), right.get(tiles, 0));
        let mut remaining = depth;
        while remaining > 0 {
            remaining = remaining.saturating_sub(step);
            let loaded = (a.load(remaining), b.load(remaining));
            // Each pair of fragments is read while the pair before it is multiplied, even across the barrier.
            unroll(DEPTH - 1, |k| {
                let next = (left.get(tiles, k + 1), right.get(tiles, k + 1));
                add(fragments);
                fragments = next;
            });
            a.store(tiles, loaded.0);
            b.store(tiles, loaded.1);
            it.barrier();
            left.change_stage();
            right.change_stage();
            let next = (left.get(tiles, 0), right.get(tiles, 0));
            add(fragments);
            fragments = next;
        }
    }
    sums
}

/// Adds up the slices' sums, and has one item `store` each chunk of the tile, by its row and its index there.
///
/// That is a loop over work-group memory even for one slice, so the kernel has few copies of the user's closure.
///
/// # Safety
/// The launch and `tiles` are those of `shape`.
#[inline]
unsafe fn add_slices<S: Sum>(
    it: &NdItem<'_, [usize; 3]>,
    shape: Shape,
    tiles: Tiles<'_, S>,
    mut sums: [Fragment<S>; SIDE],
    store: impl Fn([usize; 2], [S; CHUNK]),
) {
    let id = it.local_id()[2] as u32;
    let [slice, down, across] = shape.position(id);
    // A pass fills an array of `[slices, PASS_ROWS, down, 2, across]` chunks.
    let row_bits = shape.across + 1;
    let per_slice = (PASS_ROWS as u32) << shape.down << row_bits;
    let own = slice * per_slice + (down << row_bits) + across;
    for first in (0..(SIDE / PASS_ROWS) as u32).map(|pass| pass * PASS_ROWS as u32) {
        it.barrier();
        unroll(2 * PASS_ROWS, |index| {
            let (row, half) = (index / 2, index % 2);
            let offset = ((row as u32) << shape.down << row_bits) + ((half as u32) << shape.across);
            // SAFETY: the tiles have room for that array, in which this chunk is the item's own.
            unsafe { tiles.set(own + offset, sums[row][half]) };
        });
        unroll(SIDE - PASS_ROWS, |row| sums[row] = sums[row + PASS_ROWS]);
        it.barrier();
        let mut at = id;
        while at < per_slice {
            // SAFETY: each is in the array.
            let get = |slice: u32| unsafe { tiles.get(slice * per_slice + at) };
            let mut total = get(0);
            (1..1 << shape.slices).for_each(|slice| split::add(&mut total, get(slice)));
            let (line, chunk) = split_bits(at, row_bits);
            let (row, down) = split_bits(line, shape.down);
            let (half, row) = ((first + row) / CHUNK as u32, (first + row) % CHUNK as u32);
            let row = ((half << shape.down) + down) * CHUNK as u32 + row;
            store([row as usize, chunk as usize], total);
            at += shape.items() as u32;
        }
    }
}

/// The quotient and the remainder of a division by two to the power of `bits`.
#[inline]
fn split_bits(number: u32, bits: u32) -> (u32, u32) {
    (number >> bits, number & !(u32::MAX << bits))
}
