//! The C library's `long double` functions, which on x86-64 have eleven more bits than an `f64`.

use super::Precise;

pub(crate) const F64_ERROR: f64 = 0.0;

/// A C function of one or two `long double`s, which Rust has no type for.
pub(crate) type Function = unsafe extern "C" fn();

unsafe extern "C" {
    pub(crate) fn sinl();
    pub(crate) fn cosl();
    pub(crate) fn tanl();
    pub(crate) fn asinl();
    pub(crate) fn acosl();
    pub(crate) fn atanl();
    pub(crate) fn atan2l();
    pub(crate) fn sinhl();
    pub(crate) fn coshl();
    pub(crate) fn tanhl();
    pub(crate) fn asinhl();
    pub(crate) fn acoshl();
    pub(crate) fn atanhl();
    pub(crate) fn expl();
    pub(crate) fn exp2l();
    pub(crate) fn expm1l();
    pub(crate) fn logl();
    pub(crate) fn log2l();
    pub(crate) fn log10l();
    pub(crate) fn log1pl();
    pub(crate) fn powl();
    pub(crate) fn cbrtl();
    pub(crate) fn hypotl();
}

/// `function` must be one of those above. One that takes one argument ignores `y`.
pub(crate) fn evaluate(function: Function, x: f64, y: f64) -> Precise {
    let mut words = Precise { head: x, tail: y };
    // SAFETY: this is the System V convention for such a function: arguments on the aligned stack, and
    // the result on the x87's, which is left empty. `r12` outlives the call.
    unsafe {
        std::arch::asm!(
            "sub rsp, 32",
            "fld qword ptr [r12]",
            "fstp tbyte ptr [rsp]",
            "fld qword ptr [r12 + 8]",
            "fstp tbyte ptr [rsp + 16]",
            "call {function}",
            "add rsp, 32",
            "fst qword ptr [r12]",
            "fsub qword ptr [r12]",
            "fstp qword ptr [r12 + 8]",
            function = in(reg) function,
            in("r12") &raw mut words,
            clobber_abi("C"),
        );
    }
    words
}
