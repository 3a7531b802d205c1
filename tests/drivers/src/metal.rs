//! Translates an image to Metal's shading language, as MoltenVK does, with SPIRV-Cross.

use std::fs;
use std::process::Command;

use anyhow::Result;
use sycl_backend_vulkan::offline;
use sycl_hal::abi::features::DeviceFeature;
use sycl_time_limit::TimeLimit;

use crate::case::Case;
use crate::outcome::Outcome;

/// What Apple's GPUs have under MoltenVK.
const FEATURES: [DeviceFeature; 3] =
    [DeviceFeature::Storage8, DeviceFeature::Storage16, DeviceFeature::SubGroups];
const LOCAL_BYTES: u64 = 32 << 10;

/// `spirv_cross` is the command, without arguments. MoltenVK asks for version 3.0 on macOS 13, 3.1 on 14, and 3.2 on 15.
pub(crate) fn translate(
    mut spirv_cross: Command,
    version: u32,
    case: &Case,
) -> Result<(Outcome, String)> {
    if let Some(lack) = case.lack(FEATURES.into_iter().collect()) {
        return Ok((Outcome::Refused(lack), String::new()));
    }
    let Some(source) = case.source(LOCAL_BYTES) else {
        return Ok((Outcome::too_little_local_memory(), String::new()));
    };
    let module = tempfile::NamedTempFile::new()?;
    fs::write(&module, bytemuck::cast_slice(&offline::spirv_for_moltenvk(&source)?))?;
    spirv_cross.args(["--msl", "--msl-dispatch-base", "--msl-version", &version.to_string()]);
    let output = spirv_cross.arg(module.path()).output_in_time();
    let text = String::from_utf8(output.stdout)?;
    let outcome = match output.status.success() {
        true => Outcome::Compiled,
        false => {
            let log = String::from_utf8_lossy(&output.stderr);
            Outcome::Failed(format!("{}: {}", output.status, log.trim()))
        }
    };
    Ok((outcome, text))
}
