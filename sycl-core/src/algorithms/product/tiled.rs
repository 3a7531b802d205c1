//! Matrix multiplication with double-buffered tiles in work-group memory, for any GPU.
//!
//! Each item keeps 8 × 8 sums in registers. A group's items are a grid of `down × across`, repeated in `slices` that
//! each take their own share of a step of `k`. That [shape] and the operands' layouts are specialisation constants, so
//! one kernel serves for all, and a driver still compiles only what a launch needs.

mod shape;
mod staging;

use std::mem;

use sycl_abi::{intrinsics, on_device};

use self::shape::Shape;
use self::staging::{Staging, TileLoader, tile_chunks};
use super::aligned::LocalChunks;
use super::element::{Factor, Sum};
use super::epilogue::Epilogue;
use super::grid::Place;
use super::loader::{self, Loader, Source, split_bits};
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
    let (shape, grid) = shape::choose(queue.device(), product);
    let ([rows, depth, columns], items) = (shape.tile(), shape.items());
    queue.submit(|h| {
        let (a, b) = (Operand::bind(&h, &product.a), Operand::bind(&h, &product.b).transposed());
        let [a, b] = [(a, rows), (b, columns)]
            .map(|(it, lines)| Source::new::<CHUNK>(it, [lines, depth], items));
        let (tiles, first_split) =
            (Tiles::new(&h, shape.local_chunks()), grid.first_split_row(product, rows));
        let output = Sums::bind_from(&h, product, grid.parts, first_split, epilogue.bind(&h));
        let shape = Specialised::new(shape);
        let _ = h.earlier().parallel_for(grid.launch(items), move |it| {
            let (shape, place) = (shape.get(), grid.place(&it, a.operand.layout.extent[2]));
            let ([rows, _, columns], id) = (shape.tile(), it.local_id() as u32);
            let store = |[row, chunk]: [usize; 2], sums| {
                let [top, left] = [place.tile[0] * rows, place.tile[1] * (columns / CHUNK)];
                // SAFETY: each group has its own tile or part, and stores each chunk of that once.
                unsafe { output.set_chunk(&place, [top + row, left + chunk], sums) }
            };
            // SAFETY: this is an image.
            if on_device() && unsafe { intrinsics::is_cpu_target() } {
                return multiply_directly(&it, shape, [a.operand, b.operand], &place, store);
            }
            let loaders = [Loader::new(a, &place, 0, id), Loader::new(b, &place, 1, id)];
            // SAFETY: all was made for this shape.
            unsafe {
                let sums = sum_products(&it, shape, tiles, loaders, place.depths.len());
                add_slices(&it, shape, tiles, sums, store);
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
    it: &NdItem<'_>,
    shape: Shape,
    tiles: Tiles<'_, T::Sum>,
    [a, b]: [TileLoader<'_, T>; 2],
    depth: usize,
) -> [Fragment<T::Sum>; SIDE] {
    let [slice, down, across] = shape.position(it.local_id() as u32);
    let mut a = Staging::new(a, shape, 0, [slice, down]);
    let mut b = Staging::new(b, shape, tile_chunks(shape.tile()[0], shape), [slice, across]);
    let mut sums = [[[T::Sum::ZERO; CHUNK]; 2]; SIDE];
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
        let (mut remaining, first) = loader::steps(depth, shape.tile()[1]);
        a.loader.load_first(first);
        b.loader.load_first(first);
        let fill = |[a, b]: [&mut Staging<'_, T>; 2], stage, has_next| {
            a.store(tiles, stage);
            b.store(tiles, stage);
            a.loader.load_next(has_next);
            b.loader.load_next(has_next);
            it.barrier();
        };
        let read = |[a, b]: [&Staging<'_, T>; 2], stage, k| {
            (a.fragment(tiles, stage, k), b.fragment(tiles, stage, k))
        };
        let mut stage = 0;
        fill([&mut a, &mut b], stage, remaining > 1);
        let mut fragments = read([&a, &b], stage, 0);
        while remaining != 0 {
            // Each pair of fragments is read while the pair before it is multiplied, even across the barrier.
            unroll(DEPTH - 1, |k| add(mem::replace(&mut fragments, read([&a, &b], stage, k + 1))));
            stage ^= shape.stage_chunks();
            fill([&mut a, &mut b], stage, remaining > 2);
            add(mem::replace(&mut fragments, read([&a, &b], stage, 0)));
            remaining -= 1;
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
    it: &NdItem<'_>,
    shape: Shape,
    tiles: Tiles<'_, S>,
    mut sums: [Fragment<S>; SIDE],
    store: impl Fn([usize; 2], [S; CHUNK]),
) {
    let id = it.local_id() as u32;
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

/// Has one item `store` each chunk of the tile, from plain loops. That is all that the CPU target gets: the rest takes it
/// seconds to compile, and it has a [better kernel](super::packed) unless `SYCL_MASK` or `SYCL_ALGORITHMS` rules that out.
#[inline]
fn multiply_directly<T: Factor>(
    it: &NdItem<'_>,
    shape: Shape,
    [a, b]: [Operand<'_, T>; 2],
    place: &Place,
    store: impl Fn([usize; 2], [T::Sum; CHUNK]),
) {
    let ([rows, _, columns], mut at) = (shape.tile(), it.local_id());
    let get = |operand: Operand<'_, T>, line: usize, k| {
        let id = [place.batch, line.min(operand.layout.extent[1].wrapping_sub(1)), k];
        // SAFETY: the operand has that matrix and that `k`, and at least one line.
        unsafe { operand.get(operand.layout.offset_of(id)) }.widen()
    };
    while at < rows * columns / CHUNK {
        let (row, chunk) = split_bits(at as u32, shape.across + 1);
        let (id @ [row, chunk], mut sums) = ([row as usize, chunk as usize], [T::Sum::ZERO; CHUNK]);
        for k in place.depths.clone() {
            let (left, first) =
                (get(a, place.tile[0] * rows + row, k), place.tile[1] * columns + chunk * CHUNK);
            unroll(CHUNK, |j| sums[j] = sums[j].plus_product(left, get(b, first + j, k)));
        }
        store(id, sums);
        at += shape.items();
    }
}
