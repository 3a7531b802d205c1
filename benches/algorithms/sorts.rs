//! The sorts, `merge` and `top_k`.

mod comparisons;
mod radix;
mod segments;

use sycl_benches::algorithms::{Case, Family, Size, Work};

/// For a case whose peers or checks would take too long at the usual sizes.
const fn smaller(case: Case, gpu_sizes: &'static [Size]) -> Case {
    Case { gpu_sizes, cpu_sizes: &[&[1 << 21]], ..case }
}

const ONE_SIZE: &[Size] = &[&[1 << 24]];

pub(crate) const FAMILY: Family = Family {
    name: "sorts",
    cuda: include_str!("../cuda/algorithms/sorts.cu"),
    cases: &[
        Case::new("sort, u32", Work::Keys, radix::integers),
        Case::new("sort, f32", Work::Keys, radix::floats),
        Case::new("sort, u64", Work::Keys, radix::long_integers),
        smaller(Case::new("sort, sorted u32", Work::Keys, radix::sorted), ONE_SIZE),
        smaller(Case::new("sort, 16 distinct u32", Work::Keys, radix::few_distinct), ONE_SIZE),
        Case::new("sort_pairs, u32", Work::Keys, radix::pairs),
        smaller(Case::new("argsort, u32", Work::Keys, radix::places), ONE_SIZE),
        Case::new("sort_by, u32", Work::Keys, comparisons::integers),
        smaller(Case::new("sort_by_key, 16 bytes", Work::Keys, comparisons::records), ONE_SIZE),
        Case::new("merge, u32", Work::Keys, comparisons::merge),
        Case::new("top_k, 100 f32", Work::Keys, comparisons::top_k::<100>),
        smaller(Case::new("top_k, 65536 f32", Work::Keys, comparisons::top_k::<65536>), ONE_SIZE),
        smaller(
            Case::new("segmented_sort, rows of 32", Work::Keys, segments::rows::<32>),
            ONE_SIZE,
        ),
        smaller(
            Case::new("segmented_sort, rows of 1024", Work::Keys, segments::rows::<1024>),
            ONE_SIZE,
        ),
        Case::new("segmented_sort, up to 64", Work::Keys, segments::up_to::<64>),
        smaller(
            Case::new("segmented_sort, up to 10000", Work::Keys, segments::up_to::<10_000>),
            ONE_SIZE,
        ),
        smaller(Case::new("segmented_sort, one of many", Work::Keys, segments::one), &[&[1 << 20]]),
    ],
};
