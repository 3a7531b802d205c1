//! The specialisation constants of SPIR-V images.

/// The constant that takes all work-group memory in 4-byte words, an even number and at least 2.
pub const LOCAL_WORDS_CONSTANT: u32 = 3;

/// The constant that says whether the driver is known to round correctly what its flavour leaves
/// open: `Fma` in a shader; division and square root of `f32` in a kernel.
pub const EXACT_CONSTANT: u32 = 4;
