//! What a target can do, as far as a pass needs to know.

/// The properties of a target that passes depend on.
#[derive(Clone, Copy)]
pub(crate) struct Capabilities {
    pub(crate) native_ops: NativeOps,
    /// Whether its images can use matrix units. If not, it gets only a kernel's fallback variant.
    pub(crate) matrix_units: bool,
    /// The same for factors of `bf16`.
    pub(crate) bf16_matrix_units: bool,
    /// The same for the instructions that only NVIDIA's Hopper has.
    pub(crate) sm90a: bool,
    /// The range of the 32-bit indices in its guarded variant.
    pub(crate) indices: IndexRange,
    /// Whether its guarded variants have loops unrolled and accesses merged, as suits a driver that runs each work-item's code
    /// as it is. One that vectorises across work-items is hindered by both.
    pub(crate) tunes_accesses: bool,
    /// The cost above which code that formats or parses text is interpreted, because drivers would be slow to
    /// compile it. `None` if it never is.
    pub(crate) max_compiled_text: Option<usize>,
}

/// The optional operations that a target has instructions for. Lowering emulates the others.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct NativeOps {
    /// The width of every sub-group, if it is fixed and its lanes are work-items with consecutive ids.
    pub(crate) sub_group_width: Option<u32>,
    /// Butterfly and upward shuffles, beside the one that names its source lane.
    pub(crate) relative_shuffles: bool,
    /// The mask of the lanes that have the same byte, like CUDA's `__match_any_sync`.
    pub(crate) match_byte: bool,
    /// A barrier that also reduces a predicate, like CUDA's `__syncthreads_or`.
    pub(crate) voting_barrier: bool,
    /// Copies from global to work-group memory that finish later, like PTX's `cp.async`.
    pub(crate) async_copies: bool,
}

/// The range that 32-bit indices must fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IndexRange {
    Unsigned,
    /// Half the range, but they may be widened with their sign, which Intel's vectoriser needs.
    Signed,
}

impl IndexRange {
    pub(crate) fn largest(self) -> u64 {
        match self {
            Self::Unsigned => u32::MAX.into(),
            Self::Signed => i32::MAX.cast_unsigned().into(),
        }
    }
}
