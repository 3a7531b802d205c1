//! An open CPU device. It holds only the thread pool that all of them share.

use sycl_hal::{Allocation, Device, Kernel, KernelSource, Result, Stream};

use crate::kernel::CpuKernel;
use crate::memory;
use crate::pool::Pool;
use crate::stream::CpuStream;

pub(crate) struct CpuDevice(pub(crate) &'static Pool);

impl Device for CpuDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        self.allocate_mapped(bytes)
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        memory::allocate(bytes)
    }

    fn shares_host_memory(&self) -> bool {
        true
    }

    fn load(&self, source: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Ok(Box::new(CpuKernel::load(source, self.0)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream::new(self.0)))
    }
}
