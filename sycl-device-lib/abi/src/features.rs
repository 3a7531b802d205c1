//! Optional device features that an image may depend on.

use core::fmt;

use serde::{Deserialize, Serialize};

/// A feature that not every device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum DeviceFeature {
    /// Arithmetic on `f64`.
    Float64,
    /// Atomic operations on 64-bit values in a buffer.
    GlobalAtomics64,
    /// Atomic operations on 64-bit values in work-group memory.
    LocalAtomics64,
    /// Loads and stores of single bytes in a buffer.
    Storage8,
    /// Loads and stores of 16-bit values in a buffer.
    Storage16,
    /// Shuffles and votes among the lanes of a sub-group, which reconverge wherever their paths join.
    SubGroups,
    /// Products of 16 × 16 `f16` matrices that a sub-group of 32 holds jointly.
    JointMatrices,
    /// A work-group that has started keeps running while others wait for it. No image declares this.
    ForwardProgress,
    /// The instructions that only NVIDIA's Hopper has, under CUDA: see [`sm90a`](crate::sm90a).
    Sm90a,
    /// [`JointMatrices`](Self::JointMatrices) of `bf16`.
    Bf16Matrices,
}

impl DeviceFeature {
    /// Every feature.
    pub const ALL: [Self; 10] = [
        Self::Float64,
        Self::GlobalAtomics64,
        Self::LocalAtomics64,
        Self::Storage8,
        Self::Storage16,
        Self::SubGroups,
        Self::JointMatrices,
        Self::ForwardProgress,
        Self::Sm90a,
        Self::Bf16Matrices,
    ];

    /// The features for which a kernel that uses them has a fallback variant.
    pub const WITH_FALLBACK: [Self; 3] = [Self::JointMatrices, Self::Sm90a, Self::Bf16Matrices];

    /// What users and stored files call it. A name never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float64 => "f64",
            Self::GlobalAtomics64 => "global-atomics-64",
            Self::LocalAtomics64 => "local-atomics-64",
            Self::Storage8 => "storage-8",
            Self::Storage16 => "storage-16",
            Self::SubGroups => "sub-groups",
            Self::JointMatrices => "joint-matrices",
            Self::ForwardProgress => "forward-progress",
            Self::Sm90a => "sm-90a",
            Self::Bf16Matrices => "bf16-matrices",
        }
    }

    /// The feature with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|need| need.name() == name)
    }
}

impl fmt::Display for DeviceFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float64 => "`f64` arithmetic",
            Self::GlobalAtomics64 => "64-bit atomics in buffers",
            Self::LocalAtomics64 => "64-bit atomics in work-group memory",
            Self::Storage8 => "8-bit access to buffers",
            Self::Storage16 => "16-bit access to buffers",
            Self::SubGroups => "sub-group operations",
            Self::JointMatrices => "joint matrices",
            Self::ForwardProgress => "forward progress between work-groups",
            Self::Sm90a => "Hopper's instructions",
            Self::Bf16Matrices => "joint matrices of `bf16`",
        })
    }
}

/// A set of [`DeviceFeature`]s: those that an image requires, or those that a device supports.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceFeatures(u32);

impl DeviceFeatures {
    /// Adds `need` to the set.
    pub fn insert(&mut self, need: DeviceFeature) {
        self.0 |= 1 << need as u32;
    }

    /// Whether `need` is in the set.
    pub fn contains(self, need: DeviceFeature) -> bool {
        self.0 & 1 << need as u32 != 0
    }

    /// The members of this set that `offered` lacks.
    pub fn without(self, offered: Self) -> Self {
        Self(self.0 & !offered.0)
    }

    /// Whether it has one of [`DeviceFeature::WITH_FALLBACK`].
    pub fn has_fallback(self) -> bool {
        DeviceFeature::WITH_FALLBACK.into_iter().any(|need| self.contains(need))
    }

    /// The members, in the order of [`DeviceFeature::ALL`].
    pub fn iter(self) -> impl Iterator<Item = DeviceFeature> {
        DeviceFeature::ALL.into_iter().filter(move |&need| self.contains(need))
    }
}

impl FromIterator<DeviceFeature> for DeviceFeatures {
    fn from_iter<I: IntoIterator<Item = DeviceFeature>>(needs: I) -> Self {
        let mut set = Self::default();
        needs.into_iter().for_each(|need| set.insert(need));
        set
    }
}

impl fmt::Debug for DeviceFeatures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
