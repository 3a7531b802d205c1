//! The algorithms that go over their input once.

mod by_key;
mod pieces;
mod plain;
mod segmented;

use sycl_benches::algorithms::Work::Bytes;
use sycl_benches::algorithms::{Case, Family};

use self::segmented::Shape::{Huge, Offsets, Rows};

pub(crate) const FAMILY: Family = Family {
    name: "scans",
    cuda: include_str!("../../cuda/algorithms/scans.cu"),
    cases: &[
        Case::new("map, u32", Bytes(8), plain::map),
        Case::new("reduce, f32", Bytes(4), plain::reduce),
        Case::new("inclusive scan, u32", Bytes(8), plain::scan::<true>),
        Case::new("exclusive scan, u32", Bytes(8), plain::scan::<false>),
        Case::new("filter, half of u32", Bytes(6), plain::filter),
        Case::new("partition, half of u32", Bytes(8), plain::partition),
        Case::new("histogram, u8", Bytes(1), plain::histogram),
        Case::new("unique, groups of about 4", Bytes(5), by_key::unique),
        Case::new("reduce by key, groups of about 8", Bytes(9), by_key::reduce::<8>),
        Case::new("reduce by key, groups of about 500", Bytes(8), by_key::reduce::<500>),
        Case::new(
            "inclusive scan by key, groups of about 500",
            Bytes(12),
            by_key::scan::<true, 500>,
        ),
        Case::new("exclusive scan by key, groups of about 8", Bytes(12), by_key::scan::<false, 8>),
        Case::new("segmented reduce, rows of 1024", Bytes(4), |size, run| {
            segmented::reduce(Rows(1024), size, run)
        }),
        Case::new("segmented reduce, about 8 each", Bytes(5), |size, run| {
            segmented::reduce(Offsets(8), size, run)
        }),
        Case::new("segmented reduce, about 3000 each", Bytes(4), |size, run| {
            segmented::reduce(Offsets(3000), size, run)
        }),
        Case::new("segmented reduce, one among empty ones", Bytes(4), |size, run| {
            segmented::reduce(Huge, size, run)
        }),
        Case::new("segmented inclusive scan, rows of 1024", Bytes(8), |size, run| {
            segmented::scan::<true>(Rows(1024), size, run)
        }),
        Case::new("segmented inclusive scan, one among empty ones", Bytes(8), |size, run| {
            segmented::scan::<true>(Huge, size, run)
        }),
        Case::new("segmented exclusive scan, about 8 each", Bytes(8), |size, run| {
            segmented::scan::<false>(Offsets(8), size, run)
        }),
    ],
};
