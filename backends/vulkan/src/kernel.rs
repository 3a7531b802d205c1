//! A SPIR-V image, compiled by the driver into a pipeline for one shape of launch.

mod float_controls;
mod pipeline_cache;

use std::ffi::CString;
use std::io::Cursor;
use std::sync::Arc;

use ash::vk;
use sycl_hal::abi::needs::Need;
use sycl_hal::abi::table::spirv::SCATTER_LOADS_CONSTANT;
use sycl_hal::abi::table::{ENTRY_NAME, FIRST_SPIRV_CONSTANT, ImageFormat};
use sycl_hal::{Error, Kernel, KernelSource, Result};

use self::pipeline_cache::PipelineCache;
use crate::adapter::Habits;
use crate::device::Context;
use crate::error::{self, Call};

const PARAMETER_BYTES: usize = ImageFormat::SpirvVulkan.max_parameters() * size_of::<u64>();

pub(crate) struct VulkanKernel {
    context: Arc<Context>,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) pipeline: vk::Pipeline,
}

impl VulkanKernel {
    pub(crate) fn new(context: &Arc<Context>, source: &KernelSource<'_>) -> Result<Self> {
        let device = &context.device;
        let code = ash::util::read_spv(&mut Cursor::new(&source.image.code))
            .ok()
            .and_then(|code| float_controls::request(&code, &context.habits))
            .ok_or_else(|| Error::Build { code: "it is not SPIR-V".into(), log: String::new() })?;

        let parameters = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(PARAMETER_BYTES as u32)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&parameters);
        // SAFETY: every device takes this many bytes of push constants.
        let layout = unsafe { device.create_pipeline_layout(&info, None) };
        let layout = layout.of("vkCreatePipelineLayout")?;
        let mut kernel = Self { context: context.clone(), layout, pipeline: vk::Pipeline::null() };

        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: the compiler's images are valid, and the runtime has checked this one's needs.
        let module = unsafe { device.create_shader_module(&info, None) };
        let module = module.map_err(|code| refusal("vkCreateShaderModule", code))?;
        let pipeline = kernel.compile(module, &code, source);
        // SAFETY: a pipeline does not need the module that it was made from.
        unsafe { device.destroy_shader_module(module, None) };
        kernel.pipeline = pipeline?;
        Ok(kernel)
    }

    fn compile(
        &self,
        module: vk::ShaderModule,
        code: &[u32],
        source: &KernelSource<'_>,
    ) -> Result<vk::Pipeline> {
        let (ids, values): (Vec<_>, Vec<_>) = constants(source, &self.context.habits).unzip();
        let size = size_of::<u32>();
        let entry =
            |(constant_id, offset)| vk::SpecializationMapEntry { constant_id, offset, size };
        let entries: Vec<_> = ids.into_iter().zip((0..).step_by(size)).map(entry).collect();
        let specialisation = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(&values));
        let name = CString::new(ENTRY_NAME).expect("the entry's name is an identifier");
        // Without this a shader is told the device's usual width, whichever the driver chose for it.
        let flags = match source.image.needs.contains(Need::SubGroups) {
            true => vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE,
            false => vk::PipelineShaderStageCreateFlags::empty(),
        };
        let flags = match source.image.needs.contains(Need::JointMatrices) {
            true if !source.group_size[0].is_multiple_of(32) => {
                let rule =
                    "joint matrices need a work-group whose last dimension is a multiple of 32";
                return Err(Error::Unavailable(rule.into()));
            }
            true => flags | vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS,
            false => flags,
        };
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .flags(flags)
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&name)
            .specialization_info(&specialisation);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let device = &self.context.device;
        // SAFETY: the module and the layout are live, and the runtime has checked the launch's shape.
        let create = |cache| match unsafe { device.create_compute_pipelines(cache, &[info], None) }
        {
            Ok(pipelines) => Ok(pipelines[0]),
            Err((_, code)) => Err(refusal("vkCreateComputePipelines", code)),
        };
        let Some(cache) = source.cache else { return create(vk::PipelineCache::null()) };
        cache.get(
            &[b"vulkan", bytemuck::cast_slice(code), bytemuck::cast_slice(&values)],
            |data| create(PipelineCache::new(device, data)?.handle),
            || {
                let empty = PipelineCache::new(device, &[])?;
                Ok((create(empty.handle)?, empty.data()))
            },
        )
    }
}

impl Kernel for VulkanKernel {}

impl Drop for VulkanKernel {
    fn drop(&mut self) {
        // SAFETY: both are ours or null, and the runtime drops a kernel only when no work uses it.
        unsafe {
            self.context.device.destroy_pipeline(self.pipeline, None);
            self.context.device.destroy_pipeline_layout(self.layout, None);
        }
    }
}

/// The specialisation constants, by id, as [`ImageFormat::SpirvVulkan`] lists them.
fn constants(source: &KernelSource<'_>, habits: &Habits) -> impl Iterator<Item = (u32, u32)> {
    let [x, y, z] = source.group_size;
    let local_words = source.local_bytes.div_ceil(8).max(1) * 2;
    let fixed: [u32; FIRST_SPIRV_CONSTANT as usize] =
        [x, y, z, local_words, habits.fuses_fma.into()];
    let scatter_loads = (SCATTER_LOADS_CONSTANT, habits.speculates_loads.into());
    (0..).zip([&fixed, source.specialised].concat()).chain([scatter_loads])
}

/// Vulkan has no log, and no code of its own for a shader that the driver cannot compile.
fn refusal(call: &'static str, code: vk::Result) -> Error {
    match error::failure(call, code) {
        Error::Driver { code, .. } => Error::Build { code, log: String::new() },
        other => other,
    }
}
