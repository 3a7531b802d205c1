//! Sizes, and pseudo-random data that is the same in every run.

use std::cell::Cell;

use rand::RngExt;
use rand_pcg::Pcg32;
use rayon::prelude::*;
use sycl::bytemuck::cast_slice_mut;
use sycl::prelude::*;

/// How many elements one generator makes.
const CHUNK: usize = 1 << 14;

/// Makes the data of one kernel.
pub(crate) struct Inputs {
    small: bool,
    /// Each array has a seed of its own.
    arrays: Cell<u64>,
}

impl Inputs {
    pub(crate) fn new(small: bool) -> Self {
        Self { small, arrays: Cell::new(0) }
    }

    /// The size that this run uses.
    pub(crate) fn size<S>(&self, full: S, small: S) -> S {
        if self.small { small } else { full }
    }

    /// Makes each element from its index and a generator, in parallel.
    pub(crate) fn vec<T: Pod>(
        &self,
        len: usize,
        element: impl Fn(usize, &mut Pcg32) -> T + Sync,
    ) -> Vec<T> {
        let seed = self.arrays.replace(self.arrays.get() + 1);
        let mut elements = vec![T::zeroed(); len];
        for_each_chunk(cast_slice_mut(&mut elements), CHUNK * size_of::<T>(), &|index, bytes| {
            let mut rng: Pcg32 = rand::SeedableRng::seed_from_u64(seed << 32 | index as u64);
            for (i, place) in cast_slice_mut(bytes).iter_mut().enumerate() {
                *place = element(index * CHUNK + i, &mut rng);
            }
        });
        elements
    }

    pub(crate) fn buffer<T: PodElement>(
        &self,
        len: usize,
        element: impl Fn(usize, &mut Pcg32) -> T + Sync,
    ) -> Buffer<T> {
        Buffer::from_vec(self.vec(len, element))
    }

    /// Numbers that are evenly distributed from `low` to `high`.
    pub(crate) fn uniform(&self, len: usize, low: f32, high: f32) -> Buffer<f32> {
        self.buffer(len, |_, rng| rng.random_range(low..high))
    }

    /// Where each row of a compressed sparse matrix starts, and then where the last one ends.
    pub(crate) fn row_starts(&self, rows: usize, shortest: u32, longest: u32) -> Vec<u32> {
        let mut starts = self.vec(rows + 1, |_, rng| rng.random_range(shortest..=longest));
        let mut total = 0;
        for start in &mut starts {
            (*start, total) = (total, total + *start);
        }
        starts
    }
}

/// Not generic, so that rayon's code is compiled only once.
fn for_each_chunk(bytes: &mut [u8], size: usize, fill: &(dyn Fn(usize, &mut [u8]) + Sync)) {
    bytes.par_chunks_mut(size).enumerate().for_each(|(index, chunk)| fill(index, chunk));
}
