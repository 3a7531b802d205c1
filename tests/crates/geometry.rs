//! `glam`, whose four-lane types are SSE registers on the host, and `nalgebra`.

use glam::{Mat4, Quat, Vec3, Vec3A, Vec4};
use nalgebra::{Matrix3, Matrix4, Quaternion, UnitQuaternion, Vector3};
use sycl_tests::prelude::*;

use crate::samples;

#[test]
fn glam_vectors() {
    agrees_with_host(samples::<8>(200), |numbers| {
        let (a, b) = (Vec4::from_slice(&numbers), Vec4::from_slice(&numbers[4..]));
        let (p, q) = (Vec3A::from_vec4(a), Vec3A::from_vec4(b));
        let limits = (a.min(b), a.clamp(Vec4::NEG_ONE, Vec4::ONE), a.max_element());
        let whole = (a.floor(), b.ceil(), a.round(), b.trunc(), a.as_ivec4());
        let masks = (a.cmplt(b).bitmask(), Vec4::select(a.cmpge(b), a, b.abs()), a.is_finite());
        (limits, whole, masks, a.dot(b), p.cross(q).normalize(), p.reflect(q.normalize()))
    });
}

#[test]
fn glam_transforms() {
    agrees_with_host(samples::<16>(200), |numbers| {
        let matrix = Mat4::from_cols_array(&numbers);
        let rotation = Quat::from_slice(&numbers).normalize();
        let placed = Mat4::from_rotation_translation(rotation * rotation, Vec3::X);
        (
            matrix.inverse() * placed,
            matrix.determinant(),
            rotation * Vec3::from_slice(&numbers[4..]),
        )
    });
}

#[test]
fn nalgebra_of_fixed_sizes() {
    agrees_with_host(samples::<16>(200), |numbers| {
        let large = Matrix4::from_column_slice(&numbers);
        let small: Matrix3<f32> = large.fixed_view::<3, 3>(0, 0).into();
        let vector = Vector3::new(numbers[3], numbers[7], numbers[11]);
        let rotation = UnitQuaternion::from_quaternion(Quaternion::from_parts(1.0, vector));
        let solved = small.lu().solve(&vector);
        (
            large.try_inverse(),
            small * small.transpose(),
            solved,
            rotation * vector.cross(&Vector3::x()),
        )
    });
}
