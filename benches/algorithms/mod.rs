//! The problems of each algorithm, for `algorithm-speed` and `cpu-speed`.

mod products;
mod scans;
mod sorts;
mod tables;

use sycl_benches::algorithms::Family;

pub(crate) const FAMILIES: &[Family] =
    &[scans::FAMILY, sorts::FAMILY, tables::FAMILY, products::FAMILY];
