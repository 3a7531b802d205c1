//! Chooses the tiles of a product, and into how many parts to split `k`, by an estimate of the time.

use sycl_hal::DeviceInfo;

use super::super::operand::Product;
use super::kernel::TensorElement;
use super::schedule::Schedule;
use super::tiling::{Shape, Tiling};

/// Each extent must be below this, so that a coordinate in bytes fits an `i32`.
const MAX_EXTENT: usize = 1 << 27;

/// The cycles of the launch that adds partial sums, and the bytes of those that it reads in each further cycle.
const ADDING_CYCLES: usize = 12_000;
const ADDED_BYTES: usize = 1000;

/// The fewest steps in a part of `k`.
const MIN_PART: usize = 8;

pub(super) struct Plan {
    pub(super) tiling: Tiling,
    pub(super) schedule: Schedule,
    pub(super) parts: usize,
}

/// One way to run a product.
struct Candidate {
    shape: Shape,
    parts: usize,
    /// The tiles that the busiest multiprocessor takes.
    waves: usize,
    cycles: usize,
}

impl Plan {
    /// `None` if the product is outside these kernels' limits.
    pub(super) fn choose<T: TensorElement>(
        device: &DeviceInfo,
        product: &Product<T>,
        transposed: [bool; 2],
    ) -> Option<Self> {
        let &Product { batch, m, k, n, .. } = product;
        if k == 0 || [batch, m, k, n].iter().any(|&it| it >= MAX_EXTENT) {
            return None;
        }
        let (units, steps) = (device.compute_units.max(1), k.div_ceil(T::DEPTH as usize));
        let sum_bytes = size_of::<T::Sum>();
        // The partial sums must take less memory than the factors.
        let most_parts =
            (steps / MIN_PART).min((m + n) * k * size_of::<T>() / (2 * m * n * sum_bytes));
        let candidates = T::SHAPES.iter().flat_map(|&shape| {
            let tiles = batch * shape.grid([m, n]).iter().product::<usize>();
            let splits =
                [1, shape.residents].map(|each| ((each * units) as usize / tiles).min(most_parts));
            [1].into_iter().chain(splits.into_iter().filter(|&parts| parts > 1)).map(move |parts| {
                let waves = (tiles * parts).div_ceil(units as usize);
                let mut cycles = shape.cycles(waves, steps.div_ceil(parts));
                if parts > 1 {
                    cycles += ADDING_CYCLES + parts * batch * m * n * sum_bytes / ADDED_BYTES;
                }
                Candidate { shape, parts, waves, cycles }
            })
        });
        // Of two that are as quick, the better reads the larger factor fewer times.
        let cost = |it: &Candidate| (it.cycles, it.shape.grid([m, n]).into_iter().min());
        let Candidate { shape, parts, waves, .. } = candidates.min_by_key(cost)?;
        // Groups that would idle leave their memory to the others' stages.
        let shape =
            Shape { residents: shape.residents.min(waves.try_into().unwrap_or(u32::MAX)), ..shape };
        let tiling = Tiling::new(&shape, transposed, sum_bytes, device.local_memory)?;
        let [rows, columns] = shape.grid([m, n]);
        let [batch, rows, columns, steps, parts] =
            [batch, rows, columns, steps, parts].map(|it| it as u32);
        let schedule =
            Schedule::new([batch, rows, columns], steps, parts, units * shape.residents)?;
        (tiling.items() <= device.max_group_items).then(|| Self {
            tiling,
            schedule,
            parts: schedule.parts() as usize,
        })
    }
}
