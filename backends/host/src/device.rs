//! The adapter and the device of the host back end.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use sycl_device_lib::host::SUB_GROUP_WIDTH;
use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::host_memory::HeapBlock;
use sycl_hal::{
    Adapter, Adapters, Allocation, Concurrency, Device, DeviceInfo, DeviceType, Error, Kernel,
    KernelSource, PreferredGroups, Result, Stream,
};

use crate::check;
use crate::pool::Pool;
use crate::stacks::MAX_PRIVATE_BYTES;
use crate::stream::{self, HostStream};

/// As on most GPUs, so that a launch that fits here is likely to fit there.
pub(crate) const MAX_GROUP_ITEMS: u32 = 1024;
const LOCAL_MEMORY: u64 = 256 << 10;

pub(crate) fn adapters() -> Result<Adapters> {
    let memory = sycl_hal::host_memory::total_bytes();
    let info = DeviceInfo {
        name: "Host CPU".into(),
        driver: concat!("sycl-backend-host ", env!("CARGO_PKG_VERSION")).into(),
        device_type: DeviceType::Cpu,
        uuid: None,
        image_format: None,
        features: DeviceFeature::ALL.into_iter().filter(|&it| it != DeviceFeature::Sm90a).collect(),
        f32_subnormals: true,
        f64_subnormals: true,
        compute_units: thread::available_parallelism().map_or(1, NonZero::get) as u32,
        max_group_items: MAX_GROUP_ITEMS,
        max_group_size: [MAX_GROUP_ITEMS; 3],
        max_groups: [u32::MAX; 3],
        local_memory: LOCAL_MEMORY,
        global_memory: memory,
        max_allocation: memory,
        has_unified_memory: false,
        time_limit: None,
        min_sub_group_size: SUB_GROUP_WIDTH as u32,
        is_native_cpu: false,
        simd_width: None,
        preferred_groups: PreferredGroups::Usual,
        stops_failed_launches: false,
        sub_group_advice: None,
    };
    Ok(vec![Ok(Box::new(HostAdapter(info)))])
}

struct HostAdapter(DeviceInfo);

impl Adapter for HostAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        let pool = Pool::new(self.0.compute_units as usize).map_err(stream::no_threads)?;
        Ok(Box::new(HostDevice(Arc::new(pool))))
    }
}

struct HostDevice(Arc<Pool>);

impl Device for HostDevice {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        // A write-only accessor may leave elements unwritten, and they must not be uninitialised.
        Ok(Box::new(HeapBlock::zeroed(bytes)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(HeapBlock::zeroed(bytes)?))
    }

    fn load(&self, _: &KernelSource<'_>) -> Result<Box<dyn Kernel>> {
        Err(runs_no_images())
    }

    fn private_memory(&self, _: [u32; 3]) -> Option<u64> {
        Some(MAX_PRIVATE_BYTES as u64)
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(HostStream::start(Arc::clone(&self.0))?))
    }

    fn shares_host_memory(&self) -> bool {
        true
    }

    fn note_host_write(&self, address: u64, bytes: u64) {
        check::note_write(address, bytes);
    }

    fn check_host_read(&self, address: u64, bytes: u64) -> Option<String> {
        check::host_read(address, bytes)
    }

    fn concurrency(&self) -> Concurrency {
        Concurrency { kernels: 4, transfers: true }
    }
}

pub(crate) fn runs_no_images() -> Error {
    Error::Unavailable("the host device calls closures and runs no images".into())
}
