//! The C library's `long double` functions, which on x86-64 have eleven more bits than an `f64`.

/// A number as the nearest `f64` and what that lacks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Precise {
    pub(super) head: f64,
    pub(super) tail: f64,
}

/// A C function of one or two `long double`s, which Rust has no type for.
pub(super) type Function = unsafe extern "C" fn();

unsafe extern "C" {
    pub(super) fn sinl();
    pub(super) fn cosl();
    pub(super) fn tanl();
    pub(super) fn asinl();
    pub(super) fn acosl();
    pub(super) fn atanl();
    pub(super) fn atan2l();
    pub(super) fn sinhl();
    pub(super) fn coshl();
    pub(super) fn tanhl();
    pub(super) fn asinhl();
    pub(super) fn acoshl();
    pub(super) fn atanhl();
    pub(super) fn expl();
    pub(super) fn exp2l();
    pub(super) fn expm1l();
    pub(super) fn logl();
    pub(super) fn log2l();
    pub(super) fn log10l();
    pub(super) fn log1pl();
    pub(super) fn powl();
    pub(super) fn cbrtl();
    pub(super) fn hypotl();
}

/// `function` must be one of those above. One that takes one argument ignores `y`.
pub(super) fn evaluate(function: Function, x: f64, y: f64) -> Precise {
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
