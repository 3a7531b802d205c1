//! The `%` of floats, which is exact.

use super::real::Real;

/// Long division, in digits so small that a rounded quotient is at most one too large.
macro_rules! remainder {
    ($name:ident, $ty:ident) => {
        pub(super) fn $name(x: $ty, y: $ty) -> $ty {
            const RADIX: $ty = 0.5 / $ty::EPSILON;
            let (mut rest, mut divisor) = (x.abs(), y.abs());
            if rest < divisor {
                return x;
            }
            // The product also catches a subnormal on a device that takes it for zero.
            if !(rest.is_finite() && divisor * RADIX > 0.0) {
                return $ty::NAN;
            }
            let mut digits = 1u32;
            while rest >= divisor * RADIX {
                (divisor, digits) = (divisor * RADIX, digits + 1);
            }
            while digits != 0 {
                rest = (rest / divisor).whole().fused(-divisor, rest);
                rest = if rest < 0.0 { rest + divisor } else { rest };
                (divisor, digits) = (divisor * (1.0 / RADIX), digits - 1);
            }
            rest.copysign(x)
        }
    };
}

remainder!(of_f32, f32);
remainder!(of_f64, f64);
