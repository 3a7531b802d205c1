//! The OpenCL C side: compiled and launched by the driver, with none of our code.

use std::ptr::{null, null_mut};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use sycl_benches::Result;
use sycl_benches::timing::Launcher;

use crate::harness::Baseline;

pub(crate) struct Runtime {
    pub(crate) title: String,
    program: Program,
    queue: CommandQueue,
    context: Context,
}

/// A kernel of `tiled.cl`, whose parameters are its inputs and then its output.
pub(crate) struct OpenClKernel<'a> {
    pub(crate) name: &'static str,
    pub(crate) inputs: &'a [&'a [f32]],
    /// Its number of elements.
    pub(crate) output: usize,
    /// Rows and columns.
    pub(crate) items: [usize; 2],
    pub(crate) group: [usize; 2],
}

impl Runtime {
    /// Opens the first CPU device.
    pub(crate) fn open() -> Result<Self> {
        let devices = get_all_devices(CL_DEVICE_TYPE_CPU)?;
        let device = Device::new(*devices.first().ok_or("OpenCL has no CPU device")?);
        let (context, source) =
            (Context::from_device(&device)?, include_str!("../opencl/tiled.cl"));
        let (name, driver) = (device.name()?, device.driver_version()?);
        Ok(Self {
            title: format!(
                "{}, driver {driver}, {} threads",
                name.trim(),
                device.max_compute_units()?
            ),
            program: Program::create_and_build_from_source(&context, source, "-cl-std=CL2.0")?,
            queue: CommandQueue::create_default_with_properties(&context, 0, 0)?,
            context,
        })
    }

    /// # Safety
    /// Over its range, the kernel keeps within its arrays.
    pub(crate) unsafe fn prepare<'a>(&'a self, kernel: OpenClKernel<'a>) -> Result<Run<'a>> {
        let (function, zeros) =
            (Kernel::create(&self.program, kernel.name)?, vec![0.0; kernel.output]);
        let mut arrays = Vec::new();
        for (index, &values) in (0..).zip(kernel.inputs.iter().chain([&&zeros[..]])) {
            // SAFETY: the copy fits its buffer and ends at once, and each parameter is a buffer.
            unsafe {
                let mut array =
                    Buffer::create(&self.context, CL_MEM_READ_WRITE, values.len(), null_mut())?;
                self.queue.enqueue_write_buffer(&mut array, CL_BLOCKING, 0, values, &[])?;
                function.set_arg(index, &array.get())?;
                arrays.push(array);
            }
        }
        Ok(Run { queue: &self.queue, function, arrays, kernel })
    }
}

/// A kernel and its data.
pub(crate) struct Run<'a> {
    queue: &'a CommandQueue,
    function: Kernel,
    arrays: Vec<Buffer<f32>>,
    kernel: OpenClKernel<'a>,
}

impl Launcher for Run<'_> {
    fn run(&self, count: u32) -> Result<()> {
        let [items, group] = [self.kernel.items, self.kernel.group].map(|[y, x]| [x, y]);
        for _ in 0..count {
            let (function, items, group) = (self.function.get(), items.as_ptr(), group.as_ptr());
            // SAFETY: the caller of `prepare` vouched for the arrays and the range.
            unsafe { self.queue.enqueue_nd_range_kernel(function, 2, null(), items, group, &[]) }?;
        }
        Ok(self.queue.finish()?)
    }
}

impl Baseline<f32> for Run<'_> {
    fn name(&self) -> &'static str {
        "OpenCL C"
    }

    fn output(&self) -> Result<Vec<f32>> {
        let (mut values, output) =
            (vec![0.0; self.kernel.output], &self.arrays[self.kernel.inputs.len()]);
        // SAFETY: the copy is of the whole buffer, and ends at once.
        unsafe { self.queue.enqueue_read_buffer(output, CL_BLOCKING, 0, &mut values, &[]) }?;
        Ok(values)
    }
}
