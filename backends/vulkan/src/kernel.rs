//! Compiles a SPIR-V image into a compute pipeline, specialised for one work-group size.

mod long_arrays;
mod opaque_zero;
#[cfg(test)]
mod patch_tests;
mod pipeline_cache;
mod rewrite;
mod spill;
mod spirv_cross;
mod unpacked;
mod wide_ones;
mod wide_variables;

use std::ffi::CString;
use std::io::Cursor;
use std::sync::Arc;

use ash::vk::{self, PipelineShaderStageCreateFlags as Flags};
use sycl_hal::abi::features::{DeviceFeature, DeviceFeatures};
use sycl_hal::abi::table::spirv::{
    ATOMIC_ADD_WIDTHS_CONSTANT, NVIDIA_FLOATS_CONSTANT, OPAQUE_ZEROS_CONSTANT,
    SCATTER_LOADS_CONSTANT, SCRATCH_CONSTANT, SMALL_BUFFERS_CONSTANT,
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

const NO_FENCES: &str = "fences, and atomic operations that acquire or release, need macOS 15";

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

/// What a pipeline asks of its sub-groups.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct SubGroups {
    flags: Flags,
    required_size: Option<u32>,
}

/// All the inputs of the driver's compiler.
pub(crate) struct Shader {
    pub(crate) code: Vec<u32>,
    /// The id and the value of each specialisation constant.
    constants: Vec<(u32, u32)>,
    sub_groups: SubGroups,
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
        if properties.lacks_fences && spirv_cross::has_fence(&code) {
            return Err(Error::Unavailable(NO_FENCES.into()));
        }
        Ok(Self {
            scratch: None,
            code,
            constants: constants(source, properties, fuses_fma, has_nvidia_floats).collect(),
            sub_groups: sub_groups(source.image.needs, source.group_size, properties, probed)?,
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
        Shader { code, constants, sub_groups, scratch }: &Shader,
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
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .flags(sub_groups.flags)
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&name)
            .specialization_info(&specialisation);
        let required_size = sub_groups.required_size.unwrap_or(0);
        let mut requirement = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(required_size);
        if sub_groups.required_size.is_some() {
            stage = stage.push_next(&mut requirement);
        }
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
                bytemuck::cast_slice(&[sub_groups.flags.as_raw(), required_size]),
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
        (SMALL_BUFFERS_CONSTANT, properties.small_buffers.into()),
    ];
    (0..).zip([&fixed, source.specialised].concat()).chain(optional)
}

/// The request that leaves no gaps in the sub-groups of a work-group of this extent.
fn sub_groups(
    needs: DeviceFeatures,
    [row, height, depth]: [u32; 3],
    properties: &ShaderProperties,
    probed: &ProbeResults,
) -> Result<SubGroups> {
    let refused = |what, multiple| {
        let rule =
            format!("{what} need a work-group whose last dimension is a multiple of {multiple}");
        Err(Error::Unavailable(rule))
    };
    if needs.contains(DeviceFeature::JointMatrices) && !row.is_multiple_of(32) {
        return refused("joint matrices", 32);
    }
    if !needs.contains(DeviceFeature::SubGroups) {
        return Ok(SubGroups::default());
    }
    let required_size =
        properties.sub_group_sizes.and_then(|sizes| sizes.for_group(row * height * depth));
    // With neither, a shader is told the device's usual size, whichever the driver chose for it.
    let sizing = required_size.map_or(Flags::ALLOW_VARYING_SUBGROUP_SIZE, |_| Flags::empty());
    let flags = match properties.full_sub_groups.map(|widest| required_size.unwrap_or(widest)) {
        Some(widest) if row.is_multiple_of(widest) => sizing | Flags::REQUIRE_FULL_SUBGROUPS,
        _ if probed.has_dense_sub_groups => sizing,
        Some(widest) => return refused("this driver's sub-groups", widest),
        None => return Err(Error::Unavailable("this driver leaves gaps in its sub-groups".into())),
    };
    Ok(SubGroups { flags, required_size })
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
    use crate::adapter::SubGroupSizes;
    use crate::device::VulkanDevice;
    use crate::testing::on_each_adapter;

    fn request(
        row: u32,
        has_dense_sub_groups: bool,
        sub_group_sizes: Option<SubGroupSizes>,
    ) -> Result<SubGroups> {
        let properties = ShaderProperties {
            full_sub_groups: Some(64),
            sub_group_sizes,
            ..ShaderProperties::default()
        };
        let probed = ProbeResults {
            fused_fma: vec![],
            has_exact_division: false,
            has_dense_sub_groups,
            has_mapped_atomics: true,
        };
        sub_groups(
            [DeviceFeature::SubGroups].into_iter().collect(),
            [row, 1, 1],
            &properties,
            &probed,
        )
    }

    #[test]
    fn sub_groups_are_full_or_seen_to_be_packed_or_refused() {
        let flags = |row, is_dense| request(row, is_dense, None).map(|it| it.flags);
        assert!(flags(128, false).unwrap().contains(Flags::REQUIRE_FULL_SUBGROUPS));
        assert_eq!(flags(96, true).unwrap(), Flags::ALLOW_VARYING_SUBGROUP_SIZE);
        assert!(flags(96, false).unwrap_err().to_string().ends_with("a multiple of 64"));
    }

    #[test]
    fn a_required_size_does_not_vary() {
        let sizes = Some(SubGroupSizes { preferred: 32, largest: 64, max_count: 32 });
        let expected = SubGroups { flags: Flags::REQUIRE_FULL_SUBGROUPS, required_size: Some(32) };
        assert_eq!(request(96, false, sizes).unwrap(), expected);
        assert_eq!(
            request(7, true, sizes).unwrap(),
            SubGroups { flags: Flags::empty(), ..expected }
        );
    }

    #[test]
    fn a_driver_takes_a_required_size() {
        on_each_adapter(|mut adapter| {
            // lavapipe has only one size, but can be told it.
            if adapter.info.device_type == sycl_hal::DeviceType::Cpu {
                let size = adapter.info.min_sub_group_size;
                adapter.shader_properties.sub_group_sizes =
                    Some(SubGroupSizes { preferred: size, largest: size, max_count: 32 });
                assert!(VulkanDevice::open(&adapter).unwrap().probed.has_dense_sub_groups);
            }
        });
    }
}
