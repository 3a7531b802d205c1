//! `SYCL_MASK`, and the other limits that the runtime puts on what a driver reports.

use std::time::Duration;

use sycl_abi::features::{DeviceFeature, DeviceFeatures};
use sycl_abi::launch::LOCAL_ALIGNMENT;

use crate::DeviceInfo;

/// The device compiler assumes that no work-group has more items.
const MAX_GROUP_ITEMS: u32 = 1024;

/// Work-group memory that is kept back, since the device compiler may put its failure flags there.
pub const RESERVED_LOCAL_BYTES: u64 = LOCAL_ALIGNMENT as u64;

const GROUP_SIZE: &str = "work-group-size";
const LOCAL_MEMORY: &str = "local-memory";
const BUFFER_SIZE: &str = "buffer-size";
const TIME_LIMIT: &str = "time-limit";
const UNIFIED_MEMORY: &str = "unified-memory";

/// Capabilities that are hidden from programs, so that a lesser device can be tried without having one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    features: DeviceFeatures,
    group_items: Option<u64>,
    local_memory: Option<u64>,
    buffer_bytes: Option<u64>,
    milliseconds: Option<u64>,
    hides_unified_memory: bool,
}

/// An entry of a mask that is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{variable} has the entry {0:?}, which is not valid. It takes a list, with commas, of features \
     to hide ({features}, {UNIFIED_MEMORY}) and of limits above zero ({GROUP_SIZE}=ITEMS, \
     {LOCAL_MEMORY}=BYTES, {BUFFER_SIZE}=BYTES, {TIME_LIMIT}=MILLISECONDS)",
    variable = Mask::VARIABLE,
    features = DeviceFeature::ALL.map(DeviceFeature::name).join(", ")
)]
pub struct MaskError(String);

impl Mask {
    /// The environment variable that holds the mask.
    pub const VARIABLE: &str = "SYCL_MASK";

    /// The mask that the user asks for, which is empty if the variable is.
    pub fn from_environment() -> Result<Self, MaskError> {
        Self::parse(&std::env::var_os(Self::VARIABLE).unwrap_or_default().to_string_lossy())
    }

    fn parse(text: &str) -> Result<Self, MaskError> {
        let mut mask = Self::default();
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            mask.add(&entry.to_lowercase()).ok_or_else(|| MaskError(entry.into()))?;
        }
        Ok(mask)
    }

    fn add(&mut self, entry: &str) -> Option<()> {
        if entry == UNIFIED_MEMORY {
            self.hides_unified_memory = true;
            return Some(());
        }
        let Some((name, value)) = entry.split_once('=') else {
            return DeviceFeature::named(entry).map(|need| self.features.insert(need));
        };
        let limit = match name.trim_end() {
            GROUP_SIZE => &mut self.group_items,
            LOCAL_MEMORY => &mut self.local_memory,
            BUFFER_SIZE => &mut self.buffer_bytes,
            TIME_LIMIT => &mut self.milliseconds,
            _ => return None,
        };
        *limit = Some(value.trim_start().parse().ok().filter(|&value| value > 0)?);
        Some(())
    }

    /// What programs may use of a device: what its driver reports, less what the device compiler keeps
    /// back and what this mask hides. A device that runs no images is the reference, and loses nothing.
    pub fn apply(&self, reported: &DeviceInfo) -> DeviceInfo {
        let mut info = reported.clone();
        if info.image_format.is_some() {
            let at_most = |value: u64, limit: Option<u64>| value.min(limit.unwrap_or(u64::MAX));
            let items = at_most(info.max_group_items.min(MAX_GROUP_ITEMS).into(), self.group_items);
            info.max_group_items = items as u32;
            info.max_group_size = info.max_group_size.map(|side| side.min(items as u32));
            info.local_memory =
                at_most(info.local_memory.saturating_sub(RESERVED_LOCAL_BYTES), self.local_memory);
            info.max_allocation = at_most(info.max_allocation, self.buffer_bytes);
            info.features = info.features.without(self.features);
            info.has_unified_memory &= !self.hides_unified_memory;
            let time_limit = self.milliseconds.map(Duration::from_millis);
            info.time_limit = info.time_limit.into_iter().chain(time_limit).min();
        }
        info
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_is_a_list_in_any_letter_case() {
        assert_eq!(Mask::parse(" , "), Ok(Mask::default()));
        let features = [DeviceFeature::Float64, DeviceFeature::Storage8].into_iter().collect();
        assert_eq!(
            Mask::parse("F64, local-memory = 512,storage-8"),
            Ok(Mask { features, local_memory: Some(512), ..Mask::default() })
        );
    }

    #[test]
    fn it_takes_unified_memory_and_a_time_limit() {
        assert_eq!(
            Mask::parse("unified-memory,time-limit=50"),
            Ok(Mask { hides_unified_memory: true, milliseconds: Some(50), ..Mask::default() })
        );
    }

    #[test]
    fn a_bad_entry_is_named() {
        for entry in ["fp64", "f64=1", "local-memory", "buffer-size=0", "work-group-size=-1", "=4"]
        {
            assert_eq!(Mask::parse(&format!("f64,{entry}")), Err(MaskError(entry.into())));
        }
    }
}
