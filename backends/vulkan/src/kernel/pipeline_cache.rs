//! A `VkPipelineCache`, which carries a compiled pipeline to and from the cache on disk.

use ash::vk;
use sycl_hal::Result;

use crate::error::Check;

pub(super) struct PipelineCache<'a> {
    device: &'a ash::Device,
    pub(super) handle: vk::PipelineCache,
}

impl<'a> PipelineCache<'a> {
    /// `data` is empty, or from [`data`](Self::data).
    pub(super) fn new(device: &'a ash::Device, data: &[u8]) -> Result<Self> {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: a driver wrote the data, and one that it does not suit ignores it.
        let handle = unsafe { device.create_pipeline_cache(&info, None) };
        Ok(Self { device, handle: handle.check("vkCreatePipelineCache")? })
    }

    /// `None` if the driver gives only a header, as lavapipe does.
    pub(super) fn data(&self) -> Option<Vec<u8>> {
        // SAFETY: the cache is this device's.
        let data = unsafe { self.device.get_pipeline_cache_data(self.handle) }.ok()?;
        (data.len() > size_of::<vk::PipelineCacheHeaderVersionOne>()).then_some(data)
    }
}

impl Drop for PipelineCache<'_> {
    fn drop(&mut self) {
        // SAFETY: the cache is ours, and a pipeline does not need the one that it came from.
        unsafe { self.device.destroy_pipeline_cache(self.handle, None) };
    }
}
