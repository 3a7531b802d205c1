//! Kernels with a work-item for each pixel.

use glam::Vec3;
use num_complex::Complex32;

use super::*;

fn sepia<const RELAX: bool>(
    queue: &Queue,
    photo: &Buffer<[u8; 3]>,
    toned: &Buffer<[u8; 3]>,
) -> Result<Event> {
    const TONES: [[f32; 3]; 3] =
        [[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]];
    queue.submit(|h| {
        let (photo, toned) = (h.read(photo), h.write(toned));
        h.parallel_for(photo.len(), move |i| {
            relax_if::<RELAX>();
            let [r, g, b] = photo[i].map(f32::from);
            toned.set(i, TONES.map(|[red, green, blue]| (red * r + green * g + blue * b) as u8));
        })
    })
}

pub(super) fn sepia_case(inputs: &Inputs) -> Result<Case> {
    let n = inputs.size(4000 * 5000, 1000);
    let photo = inputs.buffer(n, |_, rng| [rng.random(), rng.random(), rng.random()]);
    let twin = Twin::over([n], &[&photo, &Out, &n]);
    let case = Case::floats(twin, Buffer::zeroed(n), move |it| {
        instance!(sepia, it)(it.queue, &photo, it.output)
    });
    Ok(case.ill_conditioned())
}

/// Bilinear interpolation.
fn resize<const RELAX: bool>(queue: &Queue, from: &Matrix, to: &Matrix) -> Result<Event> {
    let ([height, width], [new_height, new_width]) = (from.extent(), to.extent());
    let (y_scale, x_scale) = (height as f32 / new_height as f32, width as f32 / new_width as f32);
    queue.submit(|h| {
        let (from, to) = (h.read(from), h.write(to));
        h.parallel_for(to.extent(), move |[row, column]| {
            relax_if::<RELAX>();
            let (y, x) = (row as f32 * y_scale, column as f32 * x_scale);
            let (top, left) = (y as usize, x as usize);
            let (bottom, right) = ((top + 1).min(height - 1), (left + 1).min(width - 1));
            let mix = |a: f32, b: f32, t: f32| a + (b - a) * t;
            let upper = mix(from[[top, left]], from[[top, right]], x.fract());
            let lower = mix(from[[bottom, left]], from[[bottom, right]], x.fract());
            to.set([row, column], mix(upper, lower, y.fract()));
        })
    })
}

pub(super) fn resize_case(inputs: &Inputs) -> Result<Case> {
    let [height, width] = inputs.size([2000, 3000], [20, 30]);
    let extent @ [rows, columns] = inputs.size([3400, 5100], [34, 51]);
    let from = inputs.uniform(height * width, 0.45, 0.55).reshape([height, width])?;
    let (y_scale, x_scale) = (height as f32 / rows as f32, width as f32 / columns as f32);
    let twin =
        Twin::over(extent, &[&from, &Out, &height, &width, &rows, &columns, &y_scale, &x_scale]);
    Ok(Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(resize, it)(it.queue, &from, it.output)
    }))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(C)]
struct Sphere {
    centre: Vec3,
    radius: f32,
}

impl Sphere {
    /// How far a ray from the origin goes before it hits the sphere.
    fn hit(&self, direction: Vec3) -> Option<f32> {
        let along = direction.dot(self.centre);
        let miss = self.centre - direction * along;
        let inside = self.radius * self.radius - miss.length_squared();
        (inside > 0.0 && along > 0.0).then(|| along - inside.sqrt())
    }
}

/// Shades the nearest sphere that each pixel's ray hits.
fn ray_spheres<const RELAX: bool>(
    queue: &Queue,
    spheres: &Buffer<Sphere>,
    image: &Matrix,
) -> Result<Event> {
    const LIGHT: Vec3 = Vec3::new(0.48, -0.6, -0.64);
    let [height, width] = image.extent().map(|pixels| pixels as f32);
    queue.submit(|h| {
        let (spheres, image) = (h.read(spheres), h.write(image));
        h.parallel_for(image.extent(), move |[y, x]| {
            relax_if::<RELAX>();
            let ray = Vec3::new(x as f32 - 0.5 * width, y as f32 - 0.5 * height, width).normalize();
            let hits = spheres.as_slice().iter().filter_map(|it| Some((it.hit(ray)?, it)));
            let shade =
                hits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(distance, sphere)| {
                    let normal = (ray * distance - sphere.centre) / sphere.radius;
                    0.1 + normal.dot(LIGHT).max(0.0)
                });
            image.set([y, x], shade);
        })
    })
}

pub(super) fn ray_spheres_case(inputs: &Inputs) -> Result<Case> {
    let (extent @ [height, width], count) = (inputs.size([1500, 2000], [30, 40]), 50);
    let spheres = inputs.buffer(count, |_, rng| Sphere {
        centre: [-5.0..5.0, -4.0..4.0, 8.0..14.0].map(|range| rng.random_range(range)).into(),
        radius: rng.random_range(0.3..1.0),
    });
    let twin = Twin::over(extent, &[&spheres, &count, &Out, &height, &width]);
    let case = Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(ray_spheres, it)(it.queue, &spheres, it.output)
    });
    Ok(case.ill_conditioned().bound_by_multiply_adds())
}

fn mandelbrot<const RELAX: bool>(
    queue: &Queue,
    counts: &Matrix<u32>,
    pixel: f32,
    limit: u32,
) -> Result<Event> {
    queue.submit(|h| {
        let counts = h.write(counts);
        h.parallel_for(counts.extent(), move |[y, x]| {
            relax_if::<RELAX>();
            let c = Complex32::new(x as f32 * pixel - 2.0, y as f32 * pixel - 1.0);
            let orbit = std::iter::successors(Some(c), |z| Some(z * z + c));
            let count = orbit.take(limit as usize).take_while(|z| z.norm_sqr() <= 4.0).count();
            counts.set([y, x], count as u32);
        })
    })
}

pub(super) fn mandelbrot_case(inputs: &Inputs) -> Result<Case> {
    let extent @ [height, width] = inputs.size([2000, 3000], [30, 45]);
    let (pixel, limit) = (3.0 / width as f32, inputs.size(250usize, 50));
    let twin = Twin::over(extent, &[&Out, &height, &width, &pixel, &limit]);
    let case = Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(mandelbrot, it)(it.queue, it.output, pixel, limit as u32)
    });
    Ok(case.ill_conditioned().bound_by_multiply_adds())
}
