//! Compiles a SPIR-V image into a compute pipeline, specialised for one work-group size.

mod pipeline_cache;
mod rewrite;

use std::ffi::CString;
use std::io::Cursor;
use std::sync::Arc;

use ash::vk::{self, PipelineShaderStageCreateFlags as Flags};
use sycl_hal::abi::features::{DeviceFeature, DeviceFeatures};
use sycl_hal::abi::table::spirv::{
    ATOMIC_ADD_WIDTHS_CONSTANT, NVIDIA_FLOATS_CONSTANT, OPAQUE_ZEROS_CONSTANT,
    SCATTER_LOADS_CONSTANT, SCRATCH_CONSTANT,
};
use sycl_hal::abi::table::{ENTRY_NAME, FIRST_SPIRV_CONSTANT, ImageFormat};
use sycl_hal::{Cache, Error, Kernel, KernelSource, Result};

use self::pipeline_cache::PipelineCache;
use crate::adapter::ShaderProperties;
use crate::device::Context;
use crate::error::{self, Check};
use crate::estimate::TimeEstimator;
use crate::probe::ProbeResults;
use crate::scratch;

const PARAMETER_BYTES: usize = ImageFormat::SpirvVulkan.max_parameters() * size_of::<u64>();

pub(crate) struct VulkanKernel {
    context: Arc<Context>,
    pub(crate) pipeline: Pipeline,
}

/// What a dispatch needs. The handles are valid while the [`VulkanKernel`] lives.
#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) handle: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
    pub(crate) estimator: Arc<TimeEstimator>,
    /// The bytes of scratch memory for each work-group, if it keeps its variables there.
    pub(crate) scratch: Option<u64>,
}

/// All the inputs of the driver's compiler.
pub(crate) struct Shader {
    pub(crate) code: Vec<u32>,
    /// The id and the value of each specialisation constant.
    constants: Vec<(u32, u32)>,
    flags: Flags,
    /// As in [`Pipeline`].
    scratch: Option<u64>,
}

impl Shader {
    /// The form that keeps its variables in private arrays.
    pub(crate) fn new(
        properties: &ShaderProperties,
        probed: &ProbeResults,
        source: &KernelSource<'_>,
    ) -> Result<Self> {
        let not_spirv = || Error::Build { code: "it is not SPIR-V".into(), log: String::new() };
        let rewritten = ash::util::read_spv(&mut Cursor::new(source.image.code_with(source.known)))
            .ok()
            .and_then(|code| rewrite::for_driver(&code, properties))
            .ok_or_else(not_spirv)?;
        let fuses_fma = rewritten.fma_widths.iter().all(|width| probed.fused_fma.contains(width));
        let has_nvidia_floats = properties.is_nvidia && probed.has_exact_division && fuses_fma;
        let code = match has_nvidia_floats {
            true => rewrite::without_functions(&rewritten.code).ok_or_else(not_spirv)?,
            false => rewritten.code,
        };
        Ok(Self {
            scratch: None,
            code,
            constants: constants(source, properties, fuses_fma, has_nvidia_floats).collect(),
            flags: sub_group_flags(source.image.needs, source.group_size[0], properties, probed)?,
        })
    }
}

impl VulkanKernel {
    pub(crate) fn new(
        context: &Arc<Context>,
        probed: &ProbeResults,
        source: &KernelSource<'_>,
    ) -> Result<Self> {
        let properties = &context.shader_properties;
        let mut shader = Shader::new(properties, probed, source)?;
        let Some(with_scratch) = scratch::Specialisation::of(source, properties) else {
            return Self::compile(context, &shader, source.cache);
        };
        // Only a failed compilation shows that the private arrays are too large for the driver.
        if !with_scratch.is_preferred
            && let Ok(kernel) = Self::compile(context, &shader, source.cache)
        {
            return Ok(kernel);
        }
        shader.scratch = Some(with_scratch.group_bytes);
        shader.constants.push((SCRATCH_CONSTANT, 1));
        Self::compile(context, &shader, source.cache)
    }

    fn compile(context: &Arc<Context>, shader: &Shader, cache: Option<&Cache>) -> Result<Self> {
        let device = &context.device;
        let parameters = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(PARAMETER_BYTES as u32)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&parameters);
        // SAFETY: every device takes this many bytes of push constants.
        let layout = unsafe { device.create_pipeline_layout(&info, None) };
        let layout = layout.check("vkCreatePipelineLayout")?;
        let pipeline = Pipeline {
            handle: vk::Pipeline::null(),
            layout,
            estimator: Arc::default(),
            scratch: shader.scratch,
        };
        let mut kernel = Self { context: context.clone(), pipeline };

        let info = vk::ShaderModuleCreateInfo::default().code(&shader.code);
        // SAFETY: the compiler's images are valid, and the runtime has checked this one's needs.
        let module = unsafe { device.create_shader_module(&info, None) };
        let module = module.map_err(|code| build_error("vkCreateShaderModule", code))?;
        let pipeline = kernel.create_pipeline(module, shader, cache);
        // SAFETY: a pipeline does not need the module that it was made from.
        unsafe { device.destroy_shader_module(module, None) };
        kernel.pipeline.handle = pipeline?;
        Ok(kernel)
    }

    fn create_pipeline(
        &self,
        module: vk::ShaderModule,
        Shader { code, constants, flags, scratch }: &Shader,
        cache: Option<&Cache>,
    ) -> Result<vk::Pipeline> {
        let (ids, values): (Vec<_>, Vec<_>) = constants.iter().copied().unzip();
        let size = size_of::<u32>();
        let entry =
            |(constant_id, offset)| vk::SpecializationMapEntry { constant_id, offset, size };
        let entries: Vec<_> = ids.into_iter().zip((0..).step_by(size)).map(entry).collect();
        let specialisation = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(&values));
        let name = CString::new(ENTRY_NAME).expect("the entry's name is an identifier");
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .flags(*flags)
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&name)
            .specialization_info(&specialisation);
        let mut info =
            vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.pipeline.layout);
        if scratch.is_some() {
            info = info.flags(vk::PipelineCreateFlags::DISPATCH_BASE);
        }
        let device = &self.context.device;
        // SAFETY: the module and the layout are live, and the runtime has checked the launch's shape.
        let create = |cache| match unsafe { device.create_compute_pipelines(cache, &[info], None) }
        {
            Ok(pipelines) => Ok(pipelines[0]),
            Err((_, code)) => Err(build_error("vkCreateComputePipelines", code)),
        };
        let Some(cache) = cache else { return create(vk::PipelineCache::null()) };
        cache.get(
            &[
                b"vulkan",
                &flags.as_raw().to_le_bytes(),
                bytemuck::cast_slice(code),
                bytemuck::cast_slice(&values),
            ],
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
            self.context.device.destroy_pipeline(self.pipeline.handle, None);
            self.context.device.destroy_pipeline_layout(self.pipeline.layout, None);
        }
    }
}

/// The specialisation constants, by id, as [`ImageFormat::SpirvVulkan`] lists them.
fn constants(
    source: &KernelSource<'_>,
    properties: &ShaderProperties,
    fuses_fma: bool,
    has_nvidia_floats: bool,
) -> impl Iterator<Item = (u32, u32)> {
    let [x, y, z] = source.group_size;
    let local_words = source.local_bytes.div_ceil(8).max(1) * 2;
    let fixed: [u32; FIRST_SPIRV_CONSTANT as usize] = [x, y, z, local_words, fuses_fma.into()];
    let optional = [
        (NVIDIA_FLOATS_CONSTANT, has_nvidia_floats.into()),
        (ATOMIC_ADD_WIDTHS_CONSTANT, properties.atomic_add.iter().sum()),
        (SCATTER_LOADS_CONSTANT, properties.workarounds.scatter_loads.into()),
        (OPAQUE_ZEROS_CONSTANT, properties.workarounds.opaque_zeros.into()),
    ];
    (0..).zip([&fixed, source.specialised].concat()).chain(optional)
}

/// The stage flags that leave no gaps in the sub-groups of a work-group whose rows have `row` items.
fn sub_group_flags(
    needs: DeviceFeatures,
    row: u32,
    properties: &ShaderProperties,
    probed: &ProbeResults,
) -> Result<Flags> {
    let refused = |what, multiple| {
        let rule =
            format!("{what} need a work-group whose last dimension is a multiple of {multiple}");
        Err(Error::Unavailable(rule))
    };
    if needs.contains(DeviceFeature::JointMatrices) && !row.is_multiple_of(32) {
        return refused("joint matrices", 32);
    }
    if !needs.contains(DeviceFeature::SubGroups) {
        return Ok(Flags::empty());
    }
    // Without this a shader is told the device's usual width, whichever the driver chose for it.
    let varying = Flags::ALLOW_VARYING_SUBGROUP_SIZE;
    match properties.full_sub_groups {
        Some(widest) if row.is_multiple_of(widest) => Ok(varying | Flags::REQUIRE_FULL_SUBGROUPS),
        _ if probed.has_dense_sub_groups => Ok(varying),
        Some(widest) => refused("this driver's sub-groups", widest),
        None => Err(Error::Unavailable("this driver leaves gaps in its sub-groups".into())),
    }
}

/// Vulkan has no log, and no code of its own for a shader that the driver cannot compile.
fn build_error(call: &'static str, code: vk::Result) -> Error {
    match error::failure(call, code) {
        Error::Driver { code, .. } => Error::Build { code, log: String::new() },
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sub_groups_are_full_or_seen_to_be_packed_or_refused() {
        let flags = |row, has_dense_sub_groups| {
            let properties =
                ShaderProperties { full_sub_groups: Some(64), ..ShaderProperties::default() };
            let probed = ProbeResults {
                fused_fma: vec![],
                has_exact_division: false,
                has_dense_sub_groups,
                has_mapped_atomics: true,
            };
            sub_group_flags(
                [DeviceFeature::SubGroups].into_iter().collect(),
                row,
                &properties,
                &probed,
            )
        };
        assert!(flags(128, false).unwrap().contains(Flags::REQUIRE_FULL_SUBGROUPS));
        assert_eq!(flags(96, true).unwrap(), Flags::ALLOW_VARYING_SUBGROUP_SIZE);
        assert!(flags(96, false).unwrap_err().to_string().ends_with("a multiple of 64"));
    }
}
