//! Products of matrices of `f32`. Those of `f16` are with the tests of the `half` crate.

use sycl_tests::prelude::*;
use sycl_tests::products::assert_multiplies;

pub(super) fn products(queue: &Queue) -> sycl::Result<()> {
    let large = queue.device().has(Aspect::Gpu).then_some([512, 96, 384]);
    let shapes = [[0, 3, 2], [3, 0, 2], [5, 7, 9], [65, 17, 131]];
    shapes.into_iter().chain(large).try_for_each(|shape| assert_multiplies(queue, shape, |x| x))
}
