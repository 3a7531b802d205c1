//! One problem, its right answer, and the kernels that solve it.

use rayon::prelude::*;
use sycl::prelude::*;
use sycl_benches::numbers::Number;
use sycl_benches::timing::Submit;

use crate::cuda::BaselineKernel;

pub(crate) struct Workload<'a, T: Number, E: Extent> {
    pub(crate) work: Work,
    pub(crate) targets: Targets,
    /// What the kernels read, in the order of the baseline's parameters.
    pub(crate) inputs: &'a [&'a Input<T, E>],
    pub(crate) output: E,
    /// The output, exactly.
    pub(crate) expected: Vec<T>,
    pub(crate) kernels: &'a [(Form, Submit<'a, T, E>)],
    pub(crate) baseline: BaselineKernel,
}

/// What one launch does.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Bytes read and written.
    Bytes(usize),
    /// Floating-point operations.
    Operations(usize),
    /// Nothing but be launched.
    Launch,
}

/// The least speed of each back end, as a share of CUDA C++'s.
#[derive(Clone, Copy, Default)]
pub(crate) struct Targets {
    pub(crate) cuda: Option<f64>,
    pub(crate) vulkan: Option<f64>,
}

impl Targets {
    pub(crate) const STREAM: Self = Self { cuda: Some(0.98), vulkan: Some(0.95) };
    pub(crate) const TILED: Self = Self { cuda: Some(0.95), vulkan: Some(0.85) };
    pub(crate) const LAUNCH: Self = Self { cuda: Some(1.0 / 1.25), vulkan: None };
    /// The least speed of the OpenCL back end, as a share of OpenCL C's.
    pub(crate) const OPENCL: f64 = 0.9;
    /// The least speed of a hierarchical kernel, as a share of the nd-range form's.
    pub(crate) const HIERARCHICAL: f64 = 0.95;
}

/// How a kernel is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Plain,
    NdRange,
    Hierarchical,
}

impl Form {
    pub(crate) fn title(self, name: &str) -> String {
        match self {
            Self::Plain => name.to_owned(),
            Self::NdRange => format!("{name}, nd-range"),
            Self::Hierarchical => format!("{name}, hierarchical"),
        }
    }
}

/// The same values for the host, which gives them to the baseline, and for our kernels.
pub(crate) struct Input<T: Number, E: Extent = usize> {
    pub(crate) values: Vec<T>,
    pub(crate) buffer: Buffer<T, E>,
}

impl<T: Number> Input<T> {
    pub(crate) fn vector(len: usize, value: impl Fn(usize) -> T + Sync + Send) -> Self {
        let values = tabulate(len, value);
        Self { buffer: Buffer::from_slice(&values), values }
    }
}

impl<T: Number> Input<T, [usize; 2]> {
    pub(crate) fn matrix(
        [rows, columns]: [usize; 2],
        value: impl Fn(usize, usize) -> T + Sync,
    ) -> sycl::Result<Self> {
        let flat = Input::vector(rows * columns, |i| value(i / columns, i % columns));
        Ok(Self { values: flat.values, buffer: flat.buffer.reshape([rows, columns])? })
    }
}

pub(crate) fn tabulate<T: Number>(len: usize, value: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    (0..len).into_par_iter().map(value).collect()
}
