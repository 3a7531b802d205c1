//! Chooses the kernels and the devices that a run uses.

use sycl::BackendKind;
use sycl::prelude::*;

use crate::Result;

/// The kernels whose names contain one of `filters`, or all if there are no filters.
pub fn by_name<'a, T: Copy>(
    kernels: &[(&'a str, T)],
    filters: &[String],
) -> Result<Vec<(&'a str, T)>> {
    let names: Vec<_> = kernels.iter().map(|&(name, _)| name).collect();
    if let Some(filter) = filters.iter().find(|&f| !names.iter().any(|name| name.contains(f))) {
        let names = names.join(", ");
        return Err(format!("no kernel's name contains `{filter}`; the names are: {names}").into());
    }
    let is_chosen = |name: &str| filters.is_empty() || filters.iter().any(|f| name.contains(f));
    Ok(kernels.iter().copied().filter(|(name, _)| is_chosen(name)).collect())
}

/// Queues on the first CUDA device, under the CUDA back end and then under Vulkan, if it is there too.
pub fn nvidia_queues() -> Result<Option<Vec<Queue>>> {
    let devices = Device::all();
    let of = |backend| devices.iter().filter(move |device| device.backend() == backend);
    let Some(cuda) = of(BackendKind::Cuda).next() else { return Ok(None) };
    let mut queues = vec![Queue::on(cuda)?];
    match of(BackendKind::Vulkan).find(|device| device.name() == cuda.name()) {
        Some(vulkan) => queues.push(Queue::on(vulkan)?),
        None => warn_of_absence(&format!("no Vulkan driver offers {}", cuda.name())),
    }
    Ok(Some(queues))
}

/// Prints `warning`, and why each missing back end is missing.
pub fn warn_of_absence(warning: &str) {
    eprintln!("warning: {warning}");
    for reason in Device::unavailable() {
        eprintln!("  {reason}");
    }
}
