//! Checks a kernel against its device's features and memory limits, with errors that say what to do.

use std::ptr;

use sycl_abi::features::DeviceFeature;
use sycl_abi::table::{Image, Kernel, Variant};
use sycl_hal::{DeviceInfo, Mask};

use crate::error::{Result, error};
use crate::runtime::device::Context;
use crate::runtime::driver::DeviceDescriptor;

pub(super) fn image_for<'a>(variant: &'a Variant, info: &DeviceInfo) -> Option<&'a Image> {
    variant.images.iter().find(|image| Some(image.format) == info.image_format)
}

pub(super) fn describe_kernel(kernel: &Kernel) -> String {
    let place = kernel.location.as_ref().map(|location| format!(" ({location})"));
    format!("kernel `{}`{}", kernel.name, place.unwrap_or_default())
}

pub(super) fn check_needs(
    kernel: &Kernel,
    variant: &Variant,
    image: &Image,
    device: &DeviceDescriptor,
) -> Result<()> {
    let lacking = |image: &Image, info: &DeviceInfo| image.needs.without(info.features);
    let needs = lacking(image, &device.info).iter().map(|need| {
        let causes = kernel.causes.iter().filter(|(caused, _)| *caused == need);
        let places: Vec<_> = causes.map(|(_, location)| location.to_string()).collect();
        if places.is_empty() {
            need.to_string()
        } else {
            format!("{need} (at {})", places.join(", "))
        }
    });
    let needs: Vec<_> = needs.collect();
    if needs.is_empty() {
        return Ok(());
    }
    let others = (device.alternatives)(&|other| {
        let mut later = kernel.variants.iter().skip_while(|&it| !ptr::eq(it, variant));
        let suits = |image| lacking(image, other).iter().next().is_none();
        other.image_format.is_none() || later.any(|it| image_for(it, other).is_some_and(suits))
    });
    let is_masked = image.needs.without(device.unmasked_features) != lacking(image, &device.info);
    let mask = if is_masked { format!(" under {}", Mask::VARIABLE) } else { String::new() };
    let advice = lacking(image, &device.info).iter().filter_map(|need| match need {
        DeviceFeature::Float64 => Some(
            "A literal such as `0.3` is an `f64` unless its use says otherwise: write `0.3f32`.",
        ),
        DeviceFeature::SubGroups if !is_masked => device.info.sub_group_advice,
        _ => None,
    });
    let advice: String = advice.flat_map(|sentence| [" ", sentence]).collect();
    let (kernel, needs) = (describe_kernel(kernel), needs.join(" and "));
    Err(error!(Unsupported, "{kernel} needs {needs}, which {device} lacks{mask}.{advice} {others}"))
}

pub(super) fn check_private_memory(
    context: &Context,
    kernel: &str,
    bytes: u64,
    group_size: [u32; 3],
) -> Result<()> {
    match context.driver().private_memory(group_size) {
        Some(limit) if bytes > limit => Err(error!(
            InvalidLaunch,
            "{kernel} needs {bytes} bytes for the variables and the stack of each work-item, and {} \
             allows {limit} in work-groups of this size. Keep large arrays in a buffer.",
            context.device()
        )),
        _ => Ok(()),
    }
}

/// Checks that `device` has the `bytes` of work-group memory that `user` needs. Up to `reserved` of
/// them may lie in the part that the device's advertised limit leaves out.
pub(super) fn check_local_memory(
    device: &DeviceDescriptor,
    user: &str,
    bytes: u64,
    reserved: u64,
) -> Result<()> {
    let fits = |info: &DeviceInfo| bytes <= info.local_memory + reserved;
    if fits(&device.info) {
        return Ok(());
    }
    let limit = device.info.local_memory;
    Err(error!(
        InvalidLaunch,
        "{user} needs {bytes} bytes of work-group memory, and {device} has {limit}. {}",
        (device.alternatives)(&fits)
    ))
}
