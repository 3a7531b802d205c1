//! All that differs between operating systems.

#[cfg(all(unix, not(target_vendor = "apple")))]
mod linux;
#[cfg(target_vendor = "apple")]
mod macos;
#[cfg(windows)]
mod windows;

#[cfg(all(unix, not(target_vendor = "apple")))]
use self::linux as system;
#[cfg(target_vendor = "apple")]
use self::macos as system;
#[cfg(windows)]
use self::windows as system;

/// Machine code that starts on a page, and that any thread may run.
pub(crate) use self::system::Code;
/// Makes a [`Code`] of a copy of some bytes.
pub(crate) use self::system::load_code;

/// The call that gives anonymous pages, for errors to name.
pub(crate) const MAPPING_CALL: &str = if cfg!(windows) { "CreateFileMappingW" } else { "mmap" };

/// `mul_add` that rounds once. MinGW's C library, which `std` calls there, rounds several times.
pub(crate) trait ExactMulAdd {
    fn exact_mul_add(self, factor: Self, addend: Self) -> Self;
}

const IS_MINGW: bool = cfg!(all(windows, target_env = "gnu"));

impl ExactMulAdd for f32 {
    fn exact_mul_add(self, factor: Self, addend: Self) -> Self {
        if IS_MINGW { libm::fmaf(self, factor, addend) } else { self.mul_add(factor, addend) }
    }
}

impl ExactMulAdd for f64 {
    fn exact_mul_add(self, factor: Self, addend: Self) -> Self {
        if IS_MINGW { libm::fma(self, factor, addend) } else { self.mul_add(factor, addend) }
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn a_product_is_not_rounded_before_it_is_added() {
        assert_eq!(black_box(0.1f32).exact_mul_add(0.2, -0.1), -0.08);
        assert_eq!(black_box(0.1f64).exact_mul_add(0.2, -0.1), -0.08);
    }
}
