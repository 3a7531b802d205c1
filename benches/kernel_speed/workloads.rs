//! The kernels. Each file here has its baseline in `cuda/`.

mod blur;
mod launch;
mod matrix_product;
mod reduction;
mod stream;
mod transpose;

use sycl_benches::Result;

use crate::harness::{Harness, Outcome};

type Benchmark = fn(&Harness) -> Result<Outcome>;

pub(crate) const ALL: [(&str, Benchmark); 10] = [
    ("stream copy", stream::copy),
    ("stream mul", stream::mul),
    ("stream add", stream::add),
    ("stream triad", stream::triad),
    ("stream dot", stream::dot),
    ("matrix product", matrix_product::run),
    ("transpose", transpose::run),
    ("blur", blur::run),
    ("reduction", reduction::run),
    ("launch", launch::run),
];
