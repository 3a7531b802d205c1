//! Inverse trigonometric functions of `f32`.

use core::f32::consts::{FRAC_PI_2, PI};

use super::real::{Real, polynomial, sqrtf};

pub(super) fn asin(x: f32) -> f32 {
    let angle = small_arc(x.abs());
    (if x.abs() > 0.5 { angle.mad(-2.0, FRAC_PI_2) } else { angle }).copysign(x)
}

pub(super) fn acos(x: f32) -> f32 {
    let angle = small_arc(x.abs());
    if x > 0.5 {
        2.0 * angle
    } else if x < -0.5 {
        angle.mad(-2.0, PI)
    } else {
        FRAC_PI_2 - angle.copysign(x)
    }
}

/// `asin(a)` up to one half, and `acos(a) / 2` above it.
fn small_arc(a: f32) -> f32 {
    let z = if a > 0.5 { a.mad(-0.5, 0.5) } else { a * a };
    let sine = if a > 0.5 { sqrtf(z) } else { a };
    // sine <= 1/2
    let series = polynomial!(z; 0.16666754, 0.074952416, 0.04547709, 0.024147669, 0.042218428);
    sine.mad(z * series, sine)
}

pub(super) fn atan(x: f32) -> f32 {
    let is_steep = x.abs() > 1.0;
    let angle = shallow_angle(if is_steep { 1.0 / x.abs() } else { x.abs() });
    (if is_steep { FRAC_PI_2 - angle } else { angle }).copysign(x)
}

pub(super) fn atan2(y: f32, x: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let (rise, run) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Two zeros lie on the axis and two infinities on the diagonal.
    let slope = if rise == run { f32::from(u8::from(rise != 0.0)) } else { rise / run };
    let angle = shallow_angle(slope);
    let angle = if is_steep { FRAC_PI_2 - angle } else { angle };
    (if x.is_sign_negative() { PI - angle } else { angle }).copysign(y)
}

/// The angle of a slope from 0 to 1.
fn shallow_angle(slope: f32) -> f32 {
    let z = slope * slope;
    let series = polynomial!(
        z; -0.33333153, 0.19993773, -0.1421106, 0.10666021, -0.07552247, 0.04321222, -0.016368132,
        0.0029207391
    );
    slope.mad(z * series, slope)
}
