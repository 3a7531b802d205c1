//! The C functions, under their C names. The compiler also sends LLVM's intrinsics of those names here.

#![expect(missing_docs, reason = "each is the C function of its name")]

use core::ffi::{c_char, c_int};

use super::trigonometric::{double, single};
use super::{exp_log_f64, exponential, inverse_trigonometric, logarithm, power, remainder};

macro_rules! functions {
    ($($name:ident($($argument:ident: $ty:ty),+) -> $result:ty = $body:expr;)*) => {$(
        #[inline(never)]
        pub extern "C" fn $name($($argument: $ty),+) -> $result {
            ($body)($($argument),+)
        }
    )*};
}

functions! {
    sinf(x: f32) -> f32 = single::sin;
    cosf(x: f32) -> f32 = single::cos;
    tanf(x: f32) -> f32 = single::tan;
    asinf(x: f32) -> f32 = inverse_trigonometric::asin;
    acosf(x: f32) -> f32 = inverse_trigonometric::acos;
    atanf(x: f32) -> f32 = inverse_trigonometric::atan;
    atan2f(y: f32, x: f32) -> f32 = inverse_trigonometric::atan2;
    sinhf(x: f32) -> f32 = libm::sinhf;
    coshf(x: f32) -> f32 = libm::coshf;
    tanhf(x: f32) -> f32 = exponential::tanh;
    asinhf(x: f32) -> f32 = libm::asinhf;
    acoshf(x: f32) -> f32 = |x| if x < 1.0 { f32::NAN } else { libm::acoshf(x) };
    atanhf(x: f32) -> f32 = libm::atanhf;
    expf(x: f32) -> f32 = exponential::exp;
    exp2f(x: f32) -> f32 = exponential::exp2;
    expm1f(x: f32) -> f32 = libm::expm1f;
    logf(x: f32) -> f32 = logarithm::ln;
    log2f(x: f32) -> f32 = logarithm::log2;
    log10f(x: f32) -> f32 = logarithm::log10;
    log1pf(x: f32) -> f32 = libm::log1pf;
    powf(x: f32, y: f32) -> f32 = power::pow_f32;
    powif(x: f32, n: i32) -> f32 = power::powi_f32;
    cbrtf(x: f32) -> f32 = power::cbrt;
    hypotf(x: f32, y: f32) -> f32 = power::hypot;
    fmodf(x: f32, y: f32) -> f32 = remainder::of_f32;
    fdimf(x: f32, y: f32) -> f32 = libm::fdimf;

    sin(x: f64) -> f64 = double::sin;
    cos(x: f64) -> f64 = double::cos;
    tan(x: f64) -> f64 = double::tan;
    asin(x: f64) -> f64 = libm::asin;
    acos(x: f64) -> f64 = libm::acos;
    atan(x: f64) -> f64 = libm::atan;
    atan2(y: f64, x: f64) -> f64 = libm::atan2;
    sinh(x: f64) -> f64 = libm::sinh;
    cosh(x: f64) -> f64 = libm::cosh;
    tanh(x: f64) -> f64 = exp_log_f64::tanh;
    asinh(x: f64) -> f64 = libm::asinh;
    acosh(x: f64) -> f64 = |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    atanh(x: f64) -> f64 = libm::atanh;
    exp(x: f64) -> f64 = exp_log_f64::exp;
    exp2(x: f64) -> f64 = exp_log_f64::exp2;
    expm1(x: f64) -> f64 = libm::expm1;
    log(x: f64) -> f64 = exp_log_f64::ln;
    log2(x: f64) -> f64 = exp_log_f64::log2;
    log10(x: f64) -> f64 = exp_log_f64::log10;
    log1p(x: f64) -> f64 = libm::log1p;
    pow(x: f64, y: f64) -> f64 = power::pow_f64;
    powi(x: f64, n: i32) -> f64 = power::powi_f64;
    cbrt(x: f64) -> f64 = libm::cbrt;
    hypot(x: f64, y: f64) -> f64 = libm::hypot;
    fmod(x: f64, y: f64) -> f64 = remainder::of_f64;
    fdim(x: f64, y: f64) -> f64 = libm::fdim;
}

/// # Safety
/// Both must point to `len` bytes.
#[inline(never)]
pub unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> c_int {
    let mut at = 0;
    while at < len {
        // SAFETY: `at` is below `len`.
        let (left, right) = unsafe { (*left.add(at), *right.add(at)) };
        if left != right {
            return c_int::from(left) - c_int::from(right);
        }
        at += 1;
    }
    0
}

/// # Safety
/// `text` must end with a zero.
#[inline(never)]
pub unsafe extern "C" fn strlen(text: *const c_char) -> usize {
    let mut len = 0;
    // SAFETY: no earlier byte was the last.
    while unsafe { *text.add(len) } != 0 {
        len += 1;
    }
    len
}
