//! The OpenCL C side: compiled and launched by the driver, with none of our code.

use std::ptr::{null, null_mut};
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use sycl::bytemuck;
use sycl_benches::Result;
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method};

use crate::cuda::{BaselineKernel, Shape};

/// The workloads that `kernels.cl` has.
pub(crate) const WORKLOADS: [&str; 2] = ["stream", "matrix product"];

const TUNING: Method = Method { batch: Duration::from_millis(20), rounds: 5 };

pub(crate) struct Baseline {
    program: Program,
    queue: CommandQueue,
    context: Context,
    compute_units: usize,
}

/// Extents are `[x, y]`. The driver chooses the group's if there is none.
#[derive(Clone, Copy)]
struct Range {
    items: [usize; 2],
    group: Option<[usize; 2]>,
}

impl From<Shape> for Range {
    fn from(Shape { blocks: [rows, columns], threads: [y, x] }: Shape) -> Self {
        Self { items: [columns * x, rows * y], group: Some([x, y]) }
    }
}

impl Baseline {
    /// Opens the first OpenCL device of this name.
    pub(crate) fn open(name: &str) -> Result<Self> {
        let mut devices = get_all_devices(CL_DEVICE_TYPE_ALL)?.into_iter().map(Device::new);
        let device = devices.find(|device| device.name().is_ok_and(|found| found.trim() == name));
        let device = device.ok_or_else(|| format!("OpenCL has no device called {name}"))?;
        let context = Context::from_device(&device)?;
        let source = include_str!("../opencl/kernels.cl");
        Ok(Self {
            program: Program::create_and_build_from_source(&context, source, "-cl-std=CL2.0")?,
            queue: CommandQueue::create_default_with_properties(&context, 0, 0)?,
            compute_units: device.max_compute_units()? as usize,
            context,
        })
    }

    /// Gives the OpenCL C version of `kernel` its data, and finds its best range.
    ///
    /// # Safety
    /// As for the CUDA baseline, and the kernel's shapes cover no more items than it has.
    pub(crate) unsafe fn prepare<T: Number>(
        &self,
        kernel: &BaselineKernel,
        inputs: &[&[T]],
        output_len: usize,
    ) -> Result<Run<'_>> {
        let mut ranges: Vec<Range> = kernel.shapes.iter().map(|&shape| shape.into()).collect();
        let name = match kernel.name {
            "matrix_product" => kernel.name.to_owned(),
            "dot" => {
                // BabelStream gives a CPU one small group for each core.
                let shape = |x| Shape { blocks: [1, self.compute_units], threads: [1, x] };
                ranges.extend([8, 16, 32].map(shape).map(Range::from));
                "stream_dot".into()
            }
            name => {
                ranges.push(Range { group: None, ..ranges[0] });
                format!("stream_{name}")
            }
        };
        let function = Kernel::create(&self.program, &name)?;
        let zeros = vec![T::zeroed(); output_len];
        let mut arrays = Vec::new();
        // SAFETY: each copy fits its buffer and ends at once. The caller vouches for the parameters.
        unsafe {
            for (index, &values) in (0..).zip(inputs.iter().chain([&&zeros[..]])) {
                let bytes: &[u8] = bytemuck::cast_slice(values);
                let mut array =
                    Buffer::create(&self.context, CL_MEM_READ_WRITE, bytes.len(), null_mut())?;
                self.queue.enqueue_write_buffer(&mut array, CL_BLOCKING, 0, bytes, &[])?;
                function.set_arg(index, &array.get())?;
                arrays.push(array);
            }
            for (index, &size) in (arrays.len() as u32..).zip(&kernel.sizes) {
                function.set_arg(index, &(size as u32))?;
            }
        }
        let mut run = Run { queue: &self.queue, function, arrays, range: ranges[0] };
        run.range = run.fastest(&ranges)?;
        // SAFETY: this is the whole output. The result that is checked must be that of this range.
        unsafe {
            let (output, zeros) = (&mut run.arrays[inputs.len()], bytemuck::cast_slice(&zeros));
            self.queue.enqueue_write_buffer(output, CL_BLOCKING, 0, zeros, &[])?;
        }
        Ok(run)
    }
}

/// A kernel and its data.
pub(crate) struct Run<'a> {
    queue: &'a CommandQueue,
    function: Kernel,
    /// The inputs, then the output.
    arrays: Vec<Buffer<u8>>,
    range: Range,
}

impl Run<'_> {
    fn fastest(&self, ranges: &[Range]) -> Result<Range> {
        let candidates: Vec<_> = ranges.iter().map(|&range| Candidate(self, range)).collect();
        let launchers: Vec<_> =
            candidates.iter().map(|candidate| candidate as &dyn Launcher).collect();
        let times = TUNING.measure(&launchers).into_iter().collect::<Result<Vec<_>>>()?;
        let best = times.iter().zip(ranges).min_by(|a, b| a.0.best.total_cmp(&b.0.best));
        Ok(best.map_or(self.range, |(_, &range)| range))
    }

    /// The first `len` elements of the output; the driver refuses more than there are.
    pub(crate) fn output<T: Number>(&self, len: usize) -> Result<Vec<T>> {
        let (mut values, output) = (vec![T::zeroed(); len], &self.arrays[self.arrays.len() - 1]);
        let bytes = bytemuck::cast_slice_mut(&mut values);
        // SAFETY: the copy ends at once.
        unsafe { self.queue.enqueue_read_buffer(output, CL_BLOCKING, 0, bytes, &[]) }?;
        Ok(values)
    }
}

impl Launcher for Run<'_> {
    fn run(&self, count: u32) -> Result<()> {
        Candidate(self, self.range).run(count)
    }
}

/// A kernel with one of its ranges.
struct Candidate<'a>(&'a Run<'a>, Range);

impl Launcher for Candidate<'_> {
    fn run(&self, count: u32) -> Result<()> {
        let Self(Run { queue, function, .. }, Range { items, group }) = self;
        let group = group.as_ref().map_or(null(), |group| group.as_ptr());
        for _ in 0..count {
            // SAFETY: the caller of `prepare` vouched for the parameters and the ranges.
            unsafe {
                queue.enqueue_nd_range_kernel(function.get(), 2, null(), items.as_ptr(), group, &[])
            }?;
        }
        Ok(queue.finish()?)
    }
}
