//! `cargo sycl replay`: gives a bundle's launch to a driver again, and compares the results.
//!
//! It calls the driver from this very process, so that a debugger or a layer sees the call.

use std::path::PathBuf;
use std::process::ExitCode;

use sycl_abi::features::{DeviceFeature, DeviceFeatures};
use sycl_abi::table::spirv::{self, KERNEL_SUB_GROUP_SIZE, SUB_GROUP_SIZE_CONSTANT};
use sycl_abi::table::{Image, ImageFormat};
use sycl_hal::{Adapter, Device, DeviceInfo};

use super::bundle::{Buffer, Bundle, Folder};
use super::launch::{self, PreparedLaunch, contents};
use super::trace::{Trace, Tracer};
use crate::error::{Error, Result};
use crate::shell;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// A folder that `cargo sycl repro` wrote
    bundle: PathBuf,
    /// A back end with an optional `:index` [default: the first device of the recorded back end]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// Name the first value of the kernel that differs from this other device's
    #[arg(long, value_name = "DEVICE", group = "tracing")]
    against: Option<String>,
    /// Write the kernel's values to a file, for `--against-trace` on another machine
    #[arg(long, value_name = "FILE", group = "tracing")]
    save_trace: Option<PathBuf>,
    /// Name the first value of the kernel that differs from those that `--save-trace` wrote
    #[arg(long, value_name = "FILE", group = "tracing")]
    against_trace: Option<PathBuf>,
}

/// Fails if the driver does, or if any result differs from the recorded one.
pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let folder = Folder(&options.bundle);
    let bundle = folder.open()?;
    let image = image(&folder, &bundle)?;
    let recorded = &bundle.device;
    let backend = recorded.id.split(':').next().unwrap_or_default();
    let adapter =
        compatible_adapter(options.device.as_deref().unwrap_or(backend), &bundle, &image)?;
    let info = adapter.info();
    let failure = bundle.failure.iter().map(|failure| format!("  failure   {failure}\n"));
    shell::print(format!(
        "kernel `{}`\n  recorded  {} ({})\n{}  replayed  {} ({})\n",
        bundle.kernel.name,
        recorded.name,
        recorded.driver,
        failure.collect::<String>(),
        info.name,
        info.driver
    ))?;

    let device = adapter.open()?;
    if options.against.is_some() || options.save_trace.is_some() || options.against_trace.is_some()
    {
        return trace(options, &bundle, &image, &*device, info);
    }
    let kernel = launch::load(&*device, &bundle, &image)?;
    let Some(launch) = &bundle.launch else {
        return shell::print("the driver compiles the image\n").map(|()| ExitCode::SUCCESS);
    };
    let prepared = PreparedLaunch::read(&folder, launch)?;
    let results = prepared.run(&*device, &*kernel, &prepared.allocate(&*device)?)?;
    if bundle.failure.is_some() {
        return shell::print("the launch finishes\n").map(|()| ExitCode::SUCCESS);
    }
    let mut differences = String::new();
    for (index, (buffer, found)) in launch.buffers.iter().zip(results).enumerate() {
        let expected = contents(&folder, buffer, buffer.after.as_ref().or(buffer.before.as_ref()))?;
        differences.extend(difference(index, buffer, &expected, found));
    }
    if differences.is_empty() {
        return shell::print("the results are the recorded ones\n").map(|()| ExitCode::SUCCESS);
    }
    shell::print(differences).map(|()| ExitCode::FAILURE)
}

/// Saves the kernel's values, or compares them with a reference's. Fails if the results differ.
fn trace(
    options: &Options,
    bundle: &Bundle,
    image: &Image,
    device: &dyn Device,
    info: &DeviceInfo,
) -> Result<ExitCode> {
    let launch =
        bundle.launch.as_ref().ok_or_else(|| Error::NoTrace("it holds no launch".into()))?;
    let folder = Folder(&options.bundle);
    if !image.format.is_spirv() {
        let language = folder.format(&bundle.image.target)?.1.language;
        return Err(Error::NoTrace(format!("its image is {language}, and only SPIR-V is traced")));
    }
    let tracer = Tracer::new(bundle, image, &PreparedLaunch::read(&folder, launch)?)?;
    let reference = match (&options.against, &options.against_trace) {
        (Some(selector), _) => {
            let adapter = compatible_adapter(selector, bundle, image)?;
            tracer.record(&*adapter.open()?, adapter.info())?
        }
        (_, Some(file)) => Trace::open(file, image)?,
        _ => tracer.record(device, info)?,
    };
    if let Some(file) = &options.save_trace {
        reference.save(file)?;
        return shell::print(format!("its values are in {}\n", file.display()))
            .map(|()| ExitCode::SUCCESS);
    }
    shell::print(format!("  reference {}\n", reference.device))?;
    match tracer.compare(device, info, &reference)? {
        Some(report) => shell::print(report).map(|()| ExitCode::FAILURE),
        None => shell::print("the results are the reference's\n").map(|()| ExitCode::SUCCESS),
    }
}

/// The device that `selector` names, if it can run the bundle.
fn compatible_adapter(selector: &str, bundle: &Bundle, image: &Image) -> Result<Box<dyn Adapter>> {
    let adapter = choose(selector)?;
    let info = adapter.info();
    match incompatibility(info, bundle, image) {
        Some(incompatibility) => {
            Err(Error::NoDevice(format!("{} cannot run this bundle: {incompatibility}", info.name)))
        }
        None => Ok(adapter),
    }
}

fn image(folder: &Folder<'_>, bundle: &Bundle) -> Result<Image> {
    let stored = &bundle.image;
    let (format, _) = folder.format(&stored.target)?;
    if stored.parameter_count > format.max_parameters() {
        return Err(folder.damaged("its image has too many parameters".into()));
    }
    let unknown = |name: &str| folder.damaged(format!("{name:?} is no known feature"));
    let need = |name: &String| DeviceFeature::named(name).ok_or_else(|| unknown(name));
    let needs = stored.needs.iter().map(need).collect::<Result<DeviceFeatures>>()?;
    // A back end only counts them.
    let parameters = vec![0; stored.parameter_count];
    Ok(Image { needs, ..Image::new(format, folder.read(&stored.file)?, parameters) })
}

fn choose(selector: &str) -> Result<Box<dyn Adapter>> {
    let absent = |reason: &str| Error::NoDevice(format!("there is no device `{selector}`{reason}"));
    let (name, index) = match selector.split_once(':') {
        Some((name, index)) => (name, Some(index.parse::<usize>().map_err(|_| absent(""))?)),
        None => (selector, None),
    };
    let backend = sycl_backends::find(name);
    let adapters = (backend.ok_or_else(|| absent(""))?.adapters)();
    let found = adapters.and_then(|adapters| {
        let adapter = match index {
            Some(index) => adapters.into_iter().nth(index),
            None => adapters.into_iter().min_by_key(Result::is_err),
        };
        adapter.transpose()
    });
    found.map_err(|cause| absent(&format!(": {cause}")))?.ok_or_else(|| absent(""))
}

/// What keeps a device from running the bundle. A back end relies on its caller to find this out.
fn incompatibility(info: &DeviceInfo, bundle: &Bundle, image: &Image) -> Option<String> {
    let within = |extent: [u32; 3], limit: [u32; 3]| (0..3).all(|axis| extent[axis] <= limit[axis]);
    let (size, launch) = (bundle.image.group_size, bundle.launch.as_ref());
    let items: u128 = size.into_iter().map(u128::from).product();
    let mut buffers = launch.iter().flat_map(|launch| &launch.buffers);
    Some(if info.image_format != Some(image.format) {
        format!("it does not run `{}` images", image.format)
    } else if let Some(need) = image.needs.without(info.features).iter().next() {
        format!("it lacks {need}")
    } else if let Some(size) =
        built_in_sub_group_size(image).filter(|&size| size != info.min_sub_group_size)
    {
        format!("the image needs a sub-group size of {size}, not {}", info.min_sub_group_size)
    } else if items > info.max_group_items.into() || !within(size, info.max_group_size) {
        format!("a work-group of {size:?} is too large")
    } else if u64::from(bundle.image.local_bytes) > info.local_memory {
        format!("it lacks {} bytes of work-group memory", bundle.image.local_bytes)
    } else if launch.is_some_and(|launch| !within(launch.groups, info.max_groups)) {
        "the launch has too many work-groups".into()
    } else {
        let buffer = buffers.find(|buffer| buffer.bytes > info.max_allocation)?;
        format!("a buffer of {} bytes is too large", buffer.bytes)
    })
}

/// The only sub-group size at which `image` is known to be right, if it cannot be told another. An older bundle's image
/// has the size in its code.
fn built_in_sub_group_size(image: &Image) -> Option<u32> {
    (image.format == ImageFormat::SpirvKernel
        && image.needs.contains(DeviceFeature::SubGroups)
        && spirv::default_of(&image.code, SUB_GROUP_SIZE_CONSTANT).is_none())
    .then_some(KERNEL_SUB_GROUP_SIZE)
}

/// A line on how `found` differs, if it does. Addresses differ from run to run, and do not count.
fn difference(
    index: usize,
    buffer: &Buffer,
    expected: &[u8],
    mut found: Vec<u8>,
) -> Option<String> {
    for at in buffer.addresses.iter().map(|relocation| relocation.at as usize) {
        found[at..][..8].copy_from_slice(&expected[at..][..8]);
    }
    let mut wrong = (0..found.len()).filter(|&at| found[at] != expected[at]);
    let first = wrong.next()?;
    Some(format!(
        "buffer {index} differs in {} of {} bytes; byte {first} is {:#04x}, and was recorded as {:#04x}\n",
        1 + wrong.count(),
        found.len(),
        found[first],
        expected[first]
    ))
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::{Builder, Operand};
    use rspirv::spirv::Decoration;

    use super::*;

    #[test]
    fn a_kernel_with_sub_groups_and_no_constant_for_their_size_has_it_built_in() {
        let size = |format, need, number| {
            let mut b = Builder::new();
            let word = b.type_int(32, 0);
            let constant = b.spec_constant_bit32(word, KERNEL_SUB_GROUP_SIZE);
            b.decorate(constant, Decoration::SpecId, [Operand::LiteralBit32(number)]);
            let code = b.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect();
            let needs = [need].into_iter().collect();
            built_in_sub_group_size(&Image { needs, ..Image::new(format, code, Vec::new()) })
        };
        let (kernel, sub_groups) = (ImageFormat::SpirvKernel, DeviceFeature::SubGroups);
        assert_eq!(size(kernel, sub_groups, 0), Some(16));
        assert_eq!(size(kernel, sub_groups, SUB_GROUP_SIZE_CONSTANT), None);
        assert_eq!(size(kernel, DeviceFeature::Float64, 0), None);
        assert_eq!(size(ImageFormat::SpirvVulkan, sub_groups, 0), None);
    }
}
