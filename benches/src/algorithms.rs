//! Times an algorithm beside its peers: the vendor's library on a [GPU](gpu), and host code on a [CPU](cpu).
//! One [`Problem`] describes it for both.

mod chart;
pub mod cpu;
pub mod gpu;
mod problem;

use rayon::prelude::*;

pub use self::problem::{Data, Outputs, Problem};
use crate::Result;

/// Some algorithms, and the CUDA C++ that has their peers.
pub struct Family {
    /// Names the library that is built from `cuda`.
    pub name: &'static str,
    /// Follows `cuda/vendor.cu`.
    pub cuda: &'static str,
    /// The algorithms.
    pub cases: &'static [Case],
}

/// The dimensions of a problem: its number of elements, or the shape of a product.
pub type Size = &'static [usize];

/// Times a problem, checks its results and prints its row.
pub type Runner<'r> = &'r mut dyn FnMut(Problem<'_>) -> Result<()>;

/// One algorithm on one kind of data.
pub struct Case {
    /// Its name in a table.
    pub name: &'static str,
    /// What its rate counts.
    pub work: Work,
    /// The sizes for a GPU, smallest first.
    pub gpu_sizes: &'static [Size],
    /// The sizes for a CPU, smallest first.
    pub cpu_sizes: &'static [Size],
    /// Makes the problem of a size.
    pub run: fn(&[usize], Runner<'_>) -> Result<()>,
}

impl Case {
    /// With the usual numbers of elements.
    pub const fn new(
        name: &'static str,
        work: Work,
        run: fn(&[usize], Runner<'_>) -> Result<()>,
    ) -> Self {
        let gpu_sizes: &[Size] = &[&[1 << 20], &[1 << 24], &[1 << 27]];
        Self { name, work, gpu_sizes, cpu_sizes: &[&[1 << 21], &[1 << 25]], run }
    }
}

/// What a rate counts, for each unit of the product of a size's dimensions.
#[derive(Clone, Copy)]
pub enum Work {
    /// The bytes that must be read and written.
    Bytes(usize),
    /// A key.
    Keys,
    /// A multiplication and an addition.
    Product,
}

impl Work {
    fn rate(self, size: &[usize], seconds: f64) -> String {
        let units = size.iter().product::<usize>() as f64 / seconds;
        match self {
            Self::Bytes(bytes) => format!("{:.0} GB/s", units * bytes as f64 / 1e9),
            Self::Keys => format!("{:.2} Gkeys/s", units / 1e9),
            Self::Product => format!("{:.2} TFLOP/s", 2.0 * units / 1e12),
        }
    }
}

fn size_name(size: &[usize]) -> String {
    match size {
        [len] if len.is_power_of_two() => format!("2^{}", len.ilog2()),
        _ => Vec::from_iter(size.iter().map(usize::to_string)).join("x"),
    }
}

/// The cases whose names contain one of `filters`, or all if there are none.
fn chosen<'f>(families: &'f [Family], filters: &[String]) -> Result<Vec<(&'f Family, &'f Case)>> {
    let of = |family: &'f Family| family.cases.iter().map(move |case| (case.name, (family, case)));
    let all: Vec<_> = families.iter().flat_map(of).collect();
    Ok(crate::selection::by_name(&all, filters)?.into_iter().map(|(_, case)| case).collect())
}

/// Values made of uniform bits, which are the same in every run.
pub fn random<T: Send>(len: usize, seed: u64, from_bits: impl Fn(u32) -> T + Sync) -> Vec<T> {
    let mix = |x: u64| (x ^ x >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let value = |at| from_bits((mix(mix(mix(seed << 40 | at as u64))) >> 32) as u32);
    (0..len).into_par_iter().map(value).collect()
}

/// From -1 to 1.
pub fn fraction(bits: u32) -> f32 {
    bits.cast_signed() as f32 / 2f32.powi(31)
}
