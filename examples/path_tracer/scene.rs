//! Spheres, and how light bounces off them. Nothing here knows that it runs on a device.

use fastrand::Rng;
use glam::{Vec3, vec3};

const MAX_BOUNCES: u32 = 8;
/// A ray ignores what is nearer, or it would hit the surface that it leaves.
const NEAREST_HIT: f32 = 1e-3;

#[derive(Clone, Copy)]
enum Material {
    Matte(Vec3),
    Metal { tint: Vec3, blur: f32 },
    Glass { index: f32 },
    Lamp(Vec3),
}

#[derive(Clone, Copy)]
pub(crate) struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    /// Of length one.
    direction: Vec3,
}

pub(crate) fn spheres() -> Vec<Sphere> {
    use Material::{Glass, Lamp, Matte, Metal};
    let sphere = |x, y, z, radius, material| Sphere { centre: vec3(x, y, z), radius, material };
    vec![
        sphere(0.0, -100.5, -3.0, 100.0, Matte(vec3(0.5, 0.5, 0.45))),
        sphere(0.0, 0.0, -3.2, 0.5, Matte(vec3(0.7, 0.15, 0.1))),
        sphere(1.1, 0.0, -3.0, 0.5, Metal { tint: vec3(0.9, 0.75, 0.4), blur: 0.08 }),
        sphere(-1.1, 0.0, -3.0, 0.5, Glass { index: 1.5 }),
        sphere(0.45, -0.35, -2.3, 0.15, Lamp(vec3(3.0, 2.0, 0.8))),
    ]
}

/// The light along one random path through a pixel. The same arguments always take the same path.
pub(crate) fn sample(spheres: &[Sphere], extent: [usize; 2], pixel: [usize; 2], pass: u32) -> Vec3 {
    let ([rows, columns], [row, column]) = (extent, pixel);
    let rng = &mut Rng::with_seed(u64::from(pass) << 32 | (row * columns + column) as u64);
    let x = column as f32 + rng.f32() - columns as f32 / 2.0;
    let y = rows as f32 / 2.0 - row as f32 - rng.f32();
    let direction = vec3(x, y, -0.75 * columns as f32).normalize();
    light(spheres, Ray { origin: vec3(0.0, 0.15, 0.0), direction }, MAX_BOUNCES, rng)
}

/// The light that comes back along `ray`.
fn light(spheres: &[Sphere], ray: Ray, bounces: u32, rng: &mut Rng) -> Vec3 {
    let hits = spheres.iter().filter_map(|sphere| Some((sphere.distance_along(ray)?, sphere)));
    let Some((distance, sphere)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return vec3(0.9, 0.9, 0.9).lerp(vec3(0.2, 0.4, 0.9), ray.direction.y.max(0.0).sqrt());
    };
    let origin = ray.origin + distance * ray.direction;
    let normal = (origin - sphere.centre).normalize();
    let (tint, direction) = match sphere.material {
        Material::Lamp(glow) => return glow,
        _ if bounces == 0 => return Vec3::ZERO,
        Material::Matte(tint) => (tint, normal + random_direction(rng)),
        Material::Metal { tint, blur } => {
            (tint, ray.direction.reflect(normal) + blur * random_direction(rng))
        }
        Material::Glass { index } => (Vec3::ONE, through_glass(ray.direction, normal, index, rng)),
    };
    let onward = Ray { origin, direction: direction.normalize_or(normal) };
    tint * light(spheres, onward, bounces - 1, rng)
}

impl Sphere {
    fn distance_along(&self, ray: Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let middle = to_centre.dot(ray.direction);
        let square =
            self.radius * self.radius - (to_centre - middle * ray.direction).length_squared();
        let half_chord = (square > 0.0).then(|| square.sqrt())?;
        [middle - half_chord, middle + half_chord].into_iter().find(|&it| it > NEAREST_HIT)
    }
}

/// Refracts or reflects, by Schlick's approximation of how much light does each.
fn through_glass(direction: Vec3, outward: Vec3, index: f32, rng: &mut Rng) -> Vec3 {
    let enters = direction.dot(outward) < 0.0;
    let (normal, ratio) = if enters { (outward, 1.0 / index) } else { (-outward, index) };
    let head_on = ((1.0 - index) / (1.0 + index)).powi(2);
    let reflectance = head_on + (1.0 - head_on) * (1.0 + direction.dot(normal)).powi(5);
    match direction.refract(normal, ratio) {
        refracted if refracted != Vec3::ZERO && rng.f32() > reflectance => refracted,
        _ => direction.reflect(normal),
    }
}

fn random_direction(rng: &mut Rng) -> Vec3 {
    loop {
        let point = 2.0 * vec3(rng.f32(), rng.f32(), rng.f32()) - 1.0;
        if (1e-6..1.0).contains(&point.length_squared()) {
            return point.normalize();
        }
    }
}
