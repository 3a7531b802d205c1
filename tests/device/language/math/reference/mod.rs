//! The exact values that the functions are judged by, as nearly as this system can give them.

#[cfg(not(all(target_arch = "x86_64", unix)))]
mod double;
#[cfg(all(target_arch = "x86_64", unix))]
mod x87;

#[cfg(not(all(target_arch = "x86_64", unix)))]
pub(super) use self::double::*;
#[cfg(all(target_arch = "x86_64", unix))]
pub(super) use self::x87::*;

/// A number as the nearest `f64` and what that lacks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Precise {
    pub(crate) head: f64,
    pub(crate) tail: f64,
}
