//! `cargo sycl devices`: each device and what it can do.

pub(crate) mod probe;

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use sycl_abi::features::DeviceFeature;
use sycl_backends::BACKENDS;
use sycl_hal::{DeviceInfo, DeviceType, Mask};

use crate::error::Result;
use crate::shell;

/// A device, as `--json` prints it. Extents are in the order of the API: the last varies fastest.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Device {
    /// The value of `SYCL_DEVICE` that chooses it.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) driver: String,
    #[serde(rename = "type")]
    kind: String,
    /// What `--targets` must include, if the device runs images.
    pub(crate) target: Option<String>,
    compute_units: u32,
    max_work_group_size: u32,
    max_work_group_extent: [u32; 3],
    local_memory_bytes: u64,
    global_memory_bytes: u64,
    max_buffer_bytes: u64,
    features: Vec<String>,
}

impl Device {
    fn new(id: String, info: &DeviceInfo) -> Self {
        let features = info.features.iter().map(DeviceFeature::name);
        let properties = [
            (info.f32_subnormals, "f32-subnormals"),
            (info.f64_subnormals, "f64-subnormals"),
            (info.has_unified_memory, "unified-memory"),
        ];
        let properties = properties.into_iter().filter_map(|(has, name)| has.then_some(name));
        let kind = match info.device_type {
            DeviceType::DiscreteGpu => "discrete-gpu",
            DeviceType::IntegratedGpu => "integrated-gpu",
            DeviceType::Cpu => "cpu",
            _ => "other",
        };
        let [x, y, z] = info.max_group_size;
        Self {
            id,
            name: info.name.clone(),
            driver: info.driver.clone(),
            kind: kind.into(),
            target: info.image_format.map(|format| format.to_string()),
            compute_units: info.compute_units,
            max_work_group_size: info.max_group_items,
            max_work_group_extent: [z, y, x],
            local_memory_bytes: info.local_memory,
            global_memory_bytes: info.global_memory,
            max_buffer_bytes: info.max_allocation,
            features: features.chain(properties).map(Into::into).collect(),
        }
    }

    fn describe(&self) -> String {
        let (items, local) = (self.max_work_group_size, size(self.local_memory_bytes));
        let (global, buffer) = (size(self.global_memory_bytes), size(self.max_buffer_bytes));
        let rows = [
            ("type", format!("{}, {} compute units", self.kind, self.compute_units)),
            ("driver", self.driver.clone()),
            ("target", self.target.as_deref().unwrap_or("none needed").into()),
            ("work-group", format!("up to {items} items, {local} of local memory")),
            ("memory", format!("{global}, up to {buffer} in one buffer")),
            ("features", self.features.join(", ")),
        ];
        let rows = rows.map(|(name, value)| format!("  {name:<12}{value}\n"));
        format!("{}  {}\n{}\n", self.id, self.name, rows.concat())
    }
}

/// A driver or a device that cannot be used.
#[derive(Debug, Serialize)]
struct Skipped {
    backend: String,
    reason: String,
}

pub(crate) fn run(json: bool) -> Result<ExitCode> {
    Mask::from_environment()?;
    let (mut devices, mut skipped) = (Vec::new(), Vec::new());
    for backend in BACKENDS {
        for found in probe::list(backend.kind)? {
            match found {
                Ok(device) => devices.push(device),
                Err(trouble) => {
                    let reason = trouble.reason();
                    skipped.push(Skipped { backend: backend.kind.to_string(), reason });
                }
            }
        }
    }
    if json {
        let listing = serde_json::json!({ "devices": devices, "skipped": skipped });
        shell::print(format!("{listing:#}\n"))?;
    } else {
        let skipped = skipped.iter().map(|s| format!("skipped {}: {}\n", s.backend, s.reason));
        let text: String = devices.iter().map(Device::describe).chain(skipped).collect();
        shell::print(format!("{}\n", text.trim_end()))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn size(bytes: u64) -> String {
    let (unit, shift) = match bytes {
        0x4000_0000.. => ("GiB", 30),
        0x10_0000.. => ("MiB", 20),
        _ => ("KiB", 10),
    };
    let amount = format!("{:.1}", bytes as f64 / (1u64 << shift) as f64);
    format!("{} {unit}", amount.trim_end_matches(".0"))
}
