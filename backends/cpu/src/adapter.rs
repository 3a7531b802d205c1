//! Lists one device for each SIMD instruction set that the processor supports.

use sycl_hal::abi::features::DeviceFeature;
use sycl_hal::abi::table::ImageFormat;
use sycl_hal::abi::table::cpu::InstructionSet;
use sycl_hal::{Adapter, Adapters, Device, DeviceInfo, DeviceType, PreferredGroups, Result};

use crate::device::CpuDevice;
use crate::pool::Pool;

/// As on most GPUs, so that a launch that fits here is likely to fit there.
const MAX_GROUP_ITEMS: u32 = 1024;
const LOCAL_MEMORY: u64 = 256 << 10;

pub(crate) fn adapters() -> Result<Adapters> {
    let memory = sycl_hal::host_memory::total_bytes();
    let adapter = |set: InstructionSet| {
        let info = DeviceInfo {
            name: format!("Vector CPU with {}", display_name(set)),
            driver: concat!("sycl-backend-cpu ", env!("CARGO_PKG_VERSION")).into(),
            device_type: DeviceType::Cpu,
            uuid: None,
            image_format: Some(ImageFormat::Cpu(set)),
            features: DeviceFeature::ALL
                .into_iter()
                .filter(|need| !DeviceFeature::WITH_FALLBACK.contains(need))
                .collect(),
            f32_subnormals: true,
            f64_subnormals: true,
            compute_units: Pool::threads() as u32,
            max_group_items: MAX_GROUP_ITEMS,
            max_group_size: [MAX_GROUP_ITEMS; 3],
            max_groups: [u32::MAX; 3],
            local_memory: LOCAL_MEMORY,
            global_memory: memory,
            max_allocation: memory,
            has_unified_memory: false,
            time_limit: None,
            min_sub_group_size: set.lanes(),
            is_native_cpu: true,
            simd_width: Some(set.lanes()),
            preferred_groups: PreferredGroups::Usual,
            stops_failed_launches: true,
            sub_group_advice: None,
        };
        Ok(Box::new(CpuAdapter(info)) as _)
    };
    Ok(InstructionSet::ALL
        .into_iter()
        .rev()
        .filter(|&set| is_supported(set))
        .map(adapter)
        .collect())
}

fn display_name(set: InstructionSet) -> &'static str {
    match set {
        InstructionSet::Sse2 => "SSE2",
        InstructionSet::Avx2 => "AVX2",
        InstructionSet::Avx512 => "AVX-512",
        InstructionSet::Neon => "NEON",
    }
}

#[cfg(target_arch = "x86_64")]
fn is_supported(set: InstructionSet) -> bool {
    macro_rules! has {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    match set {
        InstructionSet::Sse2 => true,
        InstructionSet::Avx2 => {
            has!("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cmpxchg16b")
                && has!("avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "movbe")
        }
        InstructionSet::Avx512 => {
            is_supported(InstructionSet::Avx2)
                && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
        }
        InstructionSet::Neon => false,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn is_supported(set: InstructionSet) -> bool {
    set.architecture() == std::env::consts::ARCH
}

struct CpuAdapter(DeviceInfo);

impl Adapter for CpuAdapter {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn open(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(CpuDevice(Pool::get()?)))
    }
}
