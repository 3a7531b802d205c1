//! Multiplication of `f16` and `bf16` matrices on any device's matrix units (tensor cores).
//!
//! Each sub-group has 64 × 64 sums. A step's tiles pass through one stage of work-group memory, and the next are stored
//! while the last of these are multiplied from registers. A second stage, or a wider tile, is no faster.

mod anchor;
mod fragments;

use sycl_abi::features::DeviceFeature;
use sycl_abi::{intrinsics, on_device};

use self::anchor::Anchor;
use self::fragments::{Block, Emulated, Fragments, LANES, MatrixUnits, SIDE};
use super::aligned::LocalChunks;
use super::element::Factor;
use super::epilogue::Epilogue;
use super::grid::Grid;
use super::loader::{self, K, Loader, Loading, Source, nth, split_bits};
use super::operand::{Operand, Product};
use super::split::Sums;
use crate::tiling::partition::{CHUNK, prefers_tiles};
use crate::{Aspect, Device, NdItem, Queue, Result, Specialised, bf16, f16, unroll};

/// A sub-group's share of a tile, in joint matrices each way, and in elements.
const BLOCKS: usize = 4;
const SHARE: usize = BLOCKS * SIDE;

/// How much of `k` a step takes.
const DEPTH: usize = 2 * SIDE;

/// The halves in a chunk.
const HALVES: usize = 2 * CHUNK;

/// The rows of a tile, and its columns.
const TILE: usize = 2 * SHARE;

const ITEMS: usize = (TILE / SHARE).pow(2) * LANES;

/// The most chunks that an operand's tile takes, which it does with its chunks along `k`. Two are also room for a row of
/// blocks of sums for each sub-group.
const TILE_CHUNKS: usize = TILE * (DEPTH / HALVES + 1);
const _: () = assert!(2 * TILE_CHUNKS >= ITEMS / LANES * SIDE * SUMS_PITCH as usize);

/// The chunks from one row of a sub-group's sums to the next. Each pitch here has a chunk of padding, so that rows start
/// in different banks.
const SUMS_PITCH: u32 = (SHARE / CHUNK + 1) as u32;

/// A narrower matrix would be mostly padding.
const MIN_SIDE: usize = 48;

/// Its chunks are sums, or the bytes of eight halves.
type Memory<'h> = LocalChunks<'h, f32, CHUNK>;

/// A type of 16 bits that matrix units multiply.
pub(super) trait Half: Factor<Sum = f32> {
    /// What a device needs for that, beside joint matrices as such.
    const FEATURE: DeviceFeature;

    /// Whether this image has matrix units for the type.
    fn has_units(it: &NdItem<'_>) -> bool;
}

impl Half for f16 {
    const FEATURE: DeviceFeature = DeviceFeature::JointMatrices;

    #[inline]
    fn has_units(it: &NdItem<'_>) -> bool {
        it.sub_group().has_matrix_units()
    }
}

impl Half for bf16 {
    const FEATURE: DeviceFeature = DeviceFeature::Bf16Matrices;

    #[inline]
    fn has_units(_: &NdItem<'_>) -> bool {
        // SAFETY: this is an image.
        !on_device() || unsafe { intrinsics::has_bf16_matrix_units() }
    }
}

type TileLoader<'h, T> = Loader<'h, T, [u32; CHUNK], HALVES, { TILE * DEPTH / HALVES / ITEMS }>;

/// Multiplies, or returns false if the kernel does not suit the device or the product.
pub(super) fn multiply<T: Half>(
    queue: &Queue,
    product: &Product<T>,
    epilogue: &impl Epilogue<f32>,
) -> Result<bool> {
    let device = queue.device();
    if !device.has(Aspect::JointMatrices)
        || !device.info().features.contains(T::FEATURE)
        || !device.has(Aspect::SubGroups)
        || !prefers_tiles(device)?
        || device.max_work_group_size() < ITEMS
        || device.local_mem_size() < 2 * TILE_CHUNKS * size_of::<[f32; CHUNK]>() + Anchor::BYTES
        || product.m.min(product.n) < MIN_SIDE
    {
        return Ok(false);
    }
    let grid = choose_grid(device, product);
    queue.submit(|h| {
        let (a, b) = (Operand::bind(&h, &product.a), Operand::bind(&h, &product.b).transposed());
        let [a, b] = [a, b].map(|operand| Source::new::<HALVES>(operand, [TILE, DEPTH], ITEMS));
        let (memory, anchor) = (Memory::new(&h, 2 * TILE_CHUNKS), Anchor::new(&h, device));
        let first_split = grid.first_split_row(product, TILE);
        let output = Sums::bind_from(&h, product, grid.parts, first_split, epilogue.bind(&h));
        // The kernel needs each as a constant of its own.
        let [of_a, of_b] = [a, b].map(|it| it.loading.get().chunks_along);
        let by_columns = Specialised::new([of_a != K, of_b == K].map(u32::from));
        let _ = h.earlier().parallel_for(grid.launch(ITEMS), move |it| {
            assert!(T::has_units(&it));
            let (place, id) = (grid.place(&it, a.operand.layout.extent[2]), it.local_id() as u32);
            let loaders = [Loader::new(a, &place, 0, id), Loader::new(b, &place, 1, id)];
            let group = Group {
                it,
                memory,
                anchor,
                by_columns: by_columns.get(),
                depth: place.depths.len(),
            };
            let store = |[row, chunk]: [u32; 2], sums| {
                let [top, left] = [place.tile[0] * TILE, place.tile[1] * (TILE / CHUNK)];
                // SAFETY: each group has its own tile or part, and stores each chunk of that once.
                unsafe {
                    output.set_chunk(&place, [top + row as usize, left + chunk as usize], sums)
                }
            };
            // SAFETY: all was made for this tile.
            unsafe {
                if on_device() {
                    group.multiply::<T, MatrixUnits>(loaders, store)
                } else {
                    group.multiply::<T, Emulated<T>>(loaders, store)
                }
            }
        });
        // SAFETY: the groups cover the output, and each item has several chunks of the memory.
        unsafe { output.finish(h, memory, ITEMS) }
    })?;
    Ok(true)
}

fn choose_grid(device: &Device, product: &Product<impl Half>) -> Grid {
    // A compute unit has registers for two groups. The times are in microseconds, as on an H200.
    let units = device.max_compute_units().max(1);
    let wave = |groups, steps| 4.0 + steps as f64 * if groups > units { 0.85 } else { 0.5 };
    Grid::fastest(product, [TILE, DEPTH, TILE], 2 * units, wave).1
}

/// An operand's tile in work-group memory, whose rows run as the loader's chunks do. Places count chunks.
#[derive(Clone, Copy)]
struct Staging {
    start: u32,
    pitch: u32,
    is_along_k: bool,
}

impl Staging {
    #[inline]
    fn new(Loading { tile: [lines, _], chunks_along, .. }: Loading, start: usize) -> Self {
        let is_along_k = chunks_along == K;
        let pitch = if is_along_k { DEPTH as u32 } else { lines } / HALVES as u32 + 1;
        Self { start: start as u32, pitch, is_along_k }
    }

    /// The distance of a chunk from the first.
    #[inline]
    fn offset(self, [line, k]: [u32; 2]) -> u32 {
        let [row, column] = if self.is_along_k { [line, k] } else { [k, line] };
        row.wrapping_mul(self.pitch).wrapping_add(column / HALVES as u32)
    }

    /// # Safety
    /// `memory` has the tile, which no item is reading.
    #[inline]
    unsafe fn store(self, memory: Memory<'_>, loader: &TileLoader<'_, impl Half>) {
        let Loading { items_along, distance, .. } = loader.loading;
        let distance = self.offset(if items_along == K { [distance, 0] } else { [0, distance] });
        let first = self.start.wrapping_add(self.offset(loader.first));
        // SAFETY: the caller's promise, and each chunk of the tile has one item.
        loader.for_each(|index, chunk| unsafe {
            memory.set(nth(first, index, distance), bytemuck::cast(chunk))
        });
    }
}

struct Group<'k, 'h> {
    it: NdItem<'k>,
    memory: Memory<'h>,
    anchor: Anchor<'h>,
    /// Whether each factor is column-major in work-group memory.
    by_columns: [u32; 2],
    depth: usize,
}

impl Group<'_, '_> {
    /// Has one item `store` each chunk of the tile's sums, by its row and its index there.
    ///
    /// # Safety
    /// The launch, the memory and the loaders are those of one tile, and `F` is for this device.
    #[inline]
    unsafe fn multiply<T: Half, F: Fragments>(
        &self,
        [mut a, mut b]: [TileLoader<'_, T>; 2],
        store: impl Fn([u32; 2], [f32; CHUNK]),
    ) {
        let Self { it, memory, anchor, by_columns, depth } = *self;
        let (lanes, (sub_group, lane)) =
            (it.sub_group(), split_bits(it.local_id() as u32, LANES.ilog2()));
        let (across, down) = split_bits(sub_group, (TILE / SHARE).ilog2());
        let corner @ [top, left] = [down * SHARE as u32, across * SHARE as u32];
        let stagings = [Staging::new(a.loading, 0), Staging::new(b.loading, TILE_CHUNKS)];
        let block = |side: usize, index: usize, half: usize| {
            let staging = stagings[side];
            let first = staging.start.wrapping_add(staging.offset([corner[side], 0]));
            let chunk = first.wrapping_add(
                staging.offset([nth(0, index, SIDE as u32), nth(0, half, SIDE as u32)]),
            );
            Block { memory, chunk, pitch: staging.pitch }
        };
        let mut sums = [[F::ZERO; BLOCKS]; BLOCKS];
        // SAFETY: the caller's promise. Barriers part the tiles' stores from their loads, and from the sums.
        unsafe {
            let load = |half| {
                let (mut of_a, mut of_b) = ([F::NONE; BLOCKS], [F::NONE; BLOCKS]);
                unroll(BLOCKS, |index| {
                    of_a[index] = F::load::<false>(block(0, index, half), by_columns[0], lane);
                    of_b[index] = F::load::<true>(block(1, index, half), by_columns[1], lane);
                });
                (of_a, of_b)
            };
            let mut add = |(of_a, of_b): ([F::Factor; BLOCKS], [F::Factor; BLOCKS])| {
                unroll(BLOCKS * BLOCKS, |index| {
                    let (i, j) = (index / BLOCKS, index % BLOCKS);
                    sums[i][j] = F::multiply_add(of_a[i], of_b[j], sums[i][j], by_columns);
                })
            };
            let (mut remaining, first) = loader::steps(depth, DEPTH);
            a.load_first(first);
            b.load_first(first);
            let mut fill = |remaining: usize, anchor: Option<Anchor<'_>>| {
                stagings[0].store(memory, &a);
                stagings[1].store(memory, &b);
                let has_next = anchor.map_or(remaining > 1, |it| it.hold(remaining > 1));
                a.load_next(has_next);
                b.load_next(has_next);
            };
            anchor.set(it.local_id());
            fill(remaining, None);
            it.barrier();
            while remaining != 0 {
                add(load(0));
                let last = load(1);
                it.barrier();
                remaining -= 1;
                fill(remaining, Some(anchor));
                add(last);
                it.barrier();
            }

            // A loop over work-group memory, so that the kernel has few copies of the user's closure.
            let (start, width) = (sub_group * SIDE as u32 * SUMS_PITCH, (SHARE / CHUNK) as u32);
            for pass in 0..BLOCKS as u32 {
                unroll(BLOCKS, |j| {
                    let chunk = nth(start, j, (SIDE / CHUNK) as u32);
                    F::store(sums[0][j], Block { memory, chunk, pitch: SUMS_PITCH }, lane);
                });
                unroll(BLOCKS - 1, |i| sums[i] = sums[i + 1]);
                lanes.barrier();
                for round in 0..SIDE as u32 * width / LANES as u32 {
                    let (row, chunk) = split_bits(round * LANES as u32 + lane, width.ilog2());
                    let id = [top + pass * SIDE as u32 + row, left / CHUNK as u32 + chunk];
                    store(id, memory.get(start + row * SUMS_PITCH + chunk));
                }
                lanes.barrier();
            }
        }
    }
}
