//! The problems of each algorithm, for `algorithm-speed` and `cpu-speed`.

mod products;
mod scans;
mod sorts;

use sycl_benches::algorithms::Family;

pub(crate) const FAMILIES: &[Family] = &[scans::FAMILY, sorts::FAMILY, products::FAMILY];
