//! The CUDA C++ side: each kernel with its data, at the fastest of its launch shapes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use sycl::bytemuck::{cast_slice, cast_slice_mut};
use sycl_benches::Result;
use sycl_benches::cuda::{self, Array, Context, Grid, Kernel, Module};
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method};

/// How launch shapes are compared.
const TUNING: Method = Method { batch: Duration::from_millis(5), rounds: 3 };

/// A kernel whose parameters are the inputs, the output and then `sizes`.
pub(crate) struct BaselineKernel {
    pub(crate) source: &'static str,
    pub(crate) name: &'static str,
    pub(crate) sizes: Vec<usize>,
    /// The fastest of these is the one that is timed.
    pub(crate) shapes: Vec<Shape>,
}

/// Extents are `[y, x]`, as on our side.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) blocks: [usize; 2],
    pub(crate) threads: [usize; 2],
}

pub(crate) struct Baseline {
    pub(crate) context: Context,
    /// By source.
    modules: RefCell<HashMap<&'static str, Module>>,
}

impl Baseline {
    pub(crate) fn open() -> Result<Self> {
        Ok(Self { context: Context::open()?, modules: RefCell::default() })
    }

    fn module(&self, source: &'static str) -> Result<Module> {
        Ok(match self.modules.borrow_mut().entry(source) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => *entry.insert(self.context.load(&cuda::compile(source, &[])?)?),
        })
    }

    /// Compiles `kernel`, gives it its data and finds its best shape.
    ///
    /// # Safety
    /// The kernel has the parameters described, and with each shape stays within the data.
    pub(crate) unsafe fn prepare<T: Number>(
        &self,
        kernel: &BaselineKernel,
        inputs: &[&[T]],
        output_len: usize,
    ) -> Result<BaselineRun> {
        let upload = |input: &&[T]| self.context.upload(cast_slice(input));
        let mut run = BaselineRun {
            kernel: self.module(kernel.source)?.kernel(kernel.name)?,
            inputs: inputs.iter().map(upload).collect::<Result<_>>()?,
            output: self.context.allocate(output_len * size_of::<T>())?,
            sizes: kernel.sizes.iter().map(|&size| size as u32).collect(),
            shape: kernel.shapes[0],
        };
        run.shape = run.fastest(&kernel.shapes)?;
        // The result that is checked must be that of this shape.
        run.output.clear()?;
        Ok(run)
    }
}

/// A compiled kernel and its data.
pub(crate) struct BaselineRun {
    kernel: Kernel,
    inputs: Vec<Array>,
    output: Array,
    sizes: Vec<u32>,
    shape: Shape,
}

impl BaselineRun {
    fn fastest(&self, shapes: &[Shape]) -> Result<Shape> {
        let candidates: Vec<_> = shapes.iter().map(|&shape| Candidate(self, shape)).collect();
        let launchers: Vec<_> =
            candidates.iter().map(|candidate| candidate as &dyn Launcher).collect();
        let mut best = (f64::INFINITY, self.shape);
        for (time, &shape) in TUNING.measure(&launchers).into_iter().zip(shapes) {
            let seconds = time?.median;
            if seconds < best.0 {
                best = (seconds, shape);
            }
        }
        Ok(best.1)
    }

    /// The first `len` elements of the output.
    pub(crate) fn output<T: Number>(&self, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); len];
        self.output.read(cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl Launcher for BaselineRun {
    fn run(&self, count: u32) -> Result<()> {
        Candidate(self, self.shape).run(count)
    }
}

/// A kernel with one of its shapes.
struct Candidate<'a>(&'a BaselineRun, Shape);

impl Launcher for Candidate<'_> {
    fn run(&self, count: u32) -> Result<()> {
        let Self(BaselineRun { kernel, inputs, output, sizes, .. }, shape) = self;
        let [blocks, threads] = [shape.blocks, shape.threads].map(|[y, x]| [1, y, x]);
        let arrays = inputs.iter().chain([output]).map(Array::parameter);
        let mut parameters: Vec<_> = arrays.chain(sizes.iter().map(cuda::parameter)).collect();
        for _ in 0..count {
            // SAFETY: the caller of `prepare` vouched for the parameters and the shapes.
            unsafe { kernel.launch(Grid { blocks, threads }, &mut parameters) }?;
        }
        kernel.wait()
    }
}
