//! Parallel algorithms on buffers and views, for every device.
//!
//! ```
//! use sycl::algorithms;
//! use sycl::prelude::*;
//!
//! let queue = Queue::new()?;
//! let (values, sums) = (Buffer::from_slice(&[3u32, 1, 2]), Buffer::zeroed(3));
//! algorithms::sort(&queue, &values, &values)?;
//! algorithms::inclusive_scan(&queue, &values, &sums, 0, |a, b| a + b)?;
//! assert_eq!(sums.to_vec()?, [1, 3, 6]);
//! # sycl::Result::<()>::Ok(())
//! ```
//!
//! Each function submits a few commands and does not wait for them. It returns an error if its buffers do
//! not fit each other or the device. A panic in a closure comes out of a read of the output, as from any
//! kernel. An output may overlap an input, and the result is as if the input were read first. Two outputs that
//! overlap are `InvalidAccess`.
//!
//! An output is *in place* if it is contiguous, and is just a source whose elements the input takes by value, as
//! `&values` is for `&values` or for `queue.iter(&values).map(f)`. Where a function says so, that needs no more
//! memory. Any other overlap, and an output that is not contiguous, takes a temporary buffer of the output's size.
//!
//! Each but [`matrix_product`] takes any [`Input`], and buffers and views of any extent in row-major order.

pub(crate) mod batches;
mod by_key;
mod filter;
mod gather;
mod histogram;
mod map;
mod merge;
mod merge_sort;
mod operand;
mod permutation;
mod planes;
mod product;
mod reduce;
mod scan;
mod search;
mod segmented;
mod segmented_sort;
mod segments;
mod sort;
mod sort_by;
pub(crate) mod store;
mod top_k;

pub use self::by_key::{
    exclusive_scan_by_key, inclusive_scan_by_key, reduce_by_key, unique, unique_by,
};
pub use self::filter::{filter, partition};
pub use self::gather::{gather, scatter};
pub use self::histogram::histogram;
pub use self::map::map;
pub use self::merge::{merge, merge_by};
pub use self::operand::Input;
pub use self::product::{
    MatrixElement, MatrixExtent, MatrixSums, Tables, matrix_product, matrix_product_reading,
    matrix_product_with,
};
pub use self::reduce::reduce;
pub use self::scan::{exclusive_scan, inclusive_scan};
pub use self::search::{lower_bound, lower_bound_by, upper_bound, upper_bound_by};
pub use self::segmented::{segmented_exclusive_scan, segmented_inclusive_scan, segmented_reduce};
pub use self::segmented_sort::{segmented_sort, segmented_sort_by, segmented_sort_pairs};
pub use self::segments::{Rows, Segments};
pub use self::sort::{RadixKey, RadixOrder, argsort, sort, sort_pairs, sort_pairs_with, sort_with};
pub use self::sort_by::{argsort_by, sort_by, sort_by_key};
pub use self::top_k::{top_k, top_k_by, top_k_of_rows, top_k_with_places};
