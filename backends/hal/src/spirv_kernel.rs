//! What OpenCL and Level Zero share in loading and launching Kernel-flavour SPIR-V.

use parking_lot::Mutex;
use sycl_abi::features::DeviceFeature;
use sycl_abi::table::spirv;

use crate::{Error, KernelSource, Result};

/// The work-group extent to give the driver. An image with sub-group operations computes its local ids
/// from its lane, and is launched as a single row, since a driver may end a sub-group at the end of a row.
pub fn launched_size(source: &KernelSource<'_>) -> [u32; 3] {
    match source.image.needs.contains(DeviceFeature::SubGroups) {
        true => [source.group_size.iter().product(), 1, 1],
        false => source.group_size,
    }
}

/// The image with its specialisation constants replaced by their values. `exact` says whether the driver
/// rounds `f32` division and square root correctly.
pub fn specialise(source: &KernelSource<'_>, exact: bool, sub_group_size: u32) -> Result<Vec<u32>> {
    let &KernelSource { image, group_size, local_bytes, specialised, .. } = source;
    let launched_size = launched_size(source);
    let constants = spirv::Constants {
        group_size,
        launched_size,
        sub_group_size,
        local_bytes,
        exact,
        specialised,
    };
    spirv::specialise_kernel(&image.code, &constants)
        .map_err(|damage| Error::Unavailable(damage.to_string()))
}

/// The arguments that are set on a driver's kernel object. That object is not thread-safe, so setting them
/// and launching is one step, under a lock.
#[derive(Debug)]
pub struct Arguments(Mutex<Vec<Option<u64>>>);

impl Arguments {
    /// For a new kernel object, which has none set.
    pub fn new(source: &KernelSource<'_>) -> Self {
        Self(Mutex::new(vec![None; source.image.parameters.len()]))
    }

    /// Calls `set` with the index and value of each argument that has changed, and then calls `launch`.
    pub fn set_and_launch(
        &self,
        values: &[u64],
        set: impl Fn(u32, &u64) -> Result<()>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut arguments = self.0.lock();
        for ((index, current), value) in (0..).zip(arguments.iter_mut()).zip(values) {
            if *current != Some(*value) {
                set(index, value)?;
                *current = Some(*value);
            }
        }
        launch()
    }
}
