//! Simulations of particles.

use glam::Vec3;
use sycl_benches::tolerance::Scalar;

use super::*;
use crate::case::Output;

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    age: f32,
    velocity: [f32; 3],
    heat: f32,
}

impl Output for Particle {
    const SCALAR: Scalar = Scalar::F32;
}

/// Updates structs of 32 bytes in place. The particles fall, and bounce off the floor.
fn move_particles<const RELAX: bool>(
    queue: &Queue,
    particles: &Buffer<Particle>,
    dt: f32,
) -> Result<Event> {
    queue.submit(|h| {
        h.parallel_for_each(particles, move |_, p: &mut Particle| {
            relax_if::<RELAX>();
            p.velocity[1] -= 9.81 * dt;
            for (position, velocity) in p.position.iter_mut().zip(&mut p.velocity) {
                *velocity *= 0.999;
                *position += *velocity * dt;
            }
            if p.position[1] < 0.0 {
                p.velocity[1] = p.velocity[1].abs();
            }
            p.age += dt;
            p.heat *= 0.999;
        })
    })
}

pub(super) fn move_particles_case(inputs: &Inputs) -> Result<Case> {
    let (n, dt) = (inputs.size(3_000_000, 500), 0.01);
    let particles = inputs.buffer(n, |_, rng| Particle {
        position: [(); 3].map(|()| rng.random_range(0.0..2.0)),
        age: rng.random(),
        velocity: [(); 3].map(|()| rng.random_range(-3.0..3.0)),
        heat: rng.random(),
    });
    let case = Case::floats(Twin::over([n], &[&Out, &n, &dt]), particles, move |it| {
        instance!(move_particles, it)(it.queue, it.output, dt)
    });
    Ok(case.ill_conditioned())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(C)]
struct Body {
    position: Vec3,
    mass: f32,
}

/// The gravity between all pairs of bodies.
fn n_body<const RELAX: bool>(
    queue: &Queue,
    bodies: &Buffer<Body>,
    accelerations: &Buffer<Vec3>,
    softening: f32,
) -> Result<Event> {
    queue.submit(|h| {
        let (bodies, accelerations) = (h.read(bodies), h.write(accelerations));
        h.parallel_for(bodies.len(), move |i| {
            relax_if::<RELAX>();
            let here = bodies[i].position;
            let pulls = bodies.as_slice().iter().map(|other| {
                let offset = other.position - here;
                let inverse = 1.0 / (offset.length_squared() + softening).sqrt();
                offset * (other.mass * inverse * inverse * inverse)
            });
            accelerations.set(i, pulls.sum());
        })
    })
}

pub(super) fn n_body_case(inputs: &Inputs) -> Result<Case> {
    // Fewer bodies would leave multiprocessors without a block.
    let (n, softening) = (inputs.size(32_000, 100), 0.01);
    let bodies = inputs.buffer(n, |_, rng| Body {
        position: [(); 3].map(|()| rng.random_range(-1.0..1.0)).into(),
        mass: rng.random_range(0.5..1.5),
    });
    let twin = Twin::over([n], &[&bodies, &Out, &n, &softening]);
    let case = Case::floats(twin, Buffer::zeroed(n), move |it| {
        instance!(n_body, it)(it.queue, &bodies, it.output, softening)
    });
    Ok(case.bound_by_multiply_adds())
}

/// The forces of molecular dynamics. Column `i` of `neighbours` lists the atoms near atom `i`.
fn lennard_jones<const RELAX: bool>(
    queue: &Queue,
    positions: &Buffer<Vec3>,
    neighbours: &Matrix<u32>,
    forces: &Buffer<Vec3>,
    cutoff: f32,
) -> Result<Event> {
    let [listed, atoms] = neighbours.extent();
    queue.submit(|h| {
        let (positions, neighbours) = (h.read(positions), h.read(neighbours));
        let forces = h.write(forces);
        h.parallel_for(atoms, move |i| {
            relax_if::<RELAX>();
            let (here, mut force) = (positions[i], Vec3::ZERO);
            for k in 0..listed {
                let offset = here - positions[neighbours[[k, i]] as usize];
                let squared = offset.length_squared();
                if squared < cutoff * cutoff {
                    let inverse_2 = squared.recip();
                    let inverse_6 = inverse_2.powi(3);
                    force += offset * (inverse_2 * inverse_6 * (48.0 * inverse_6 - 24.0));
                }
            }
            forces.set(i, force);
        })
    })
}

pub(super) fn lennard_jones_case(inputs: &Inputs) -> Result<Case> {
    // The atoms lie near the points of a cubic lattice, and each lists the 26 around it.
    let (side, listed, cutoff) = (inputs.size(90usize, 6), 26, 1.7);
    let atoms = side.pow(3);
    let cell = |i: usize, side: usize| [i % side, i / side % side, i / side / side];
    let positions = inputs.buffer(atoms, |i, rng| {
        Vec3::from(cell(i, side).map(|at| 1.1 * at as f32 + rng.random_range(-0.1..0.1)))
    });
    let neighbours = inputs.buffer(listed * atoms, |entry, _| {
        let (at, shift) = (cell(entry % atoms, side), cell((entry / atoms + 14) % 27, 3));
        let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] + shift[axis] + side - 1) % side);
        ((z * side + y) * side + x) as u32
    });
    let neighbours = neighbours.reshape([listed, atoms])?;
    let twin = Twin::over([atoms], &[&positions, &neighbours, &Out, &atoms, &listed, &cutoff]);
    let case = Case::floats(twin, Buffer::zeroed(atoms), move |it| {
        instance!(lennard_jones, it)(it.queue, &positions, &neighbours, it.output, cutoff)
    });
    Ok(case.ill_conditioned())
}

/// Adds each particle's charge to its cell, atomically. Half of the particles are neutral.
fn deposit_charge<const RELAX: bool>(
    queue: &Queue,
    cells: &Buffer<u32>,
    charges: &Buffer<f32>,
    density: &Buffer<f32>,
    weight: f32,
) -> Result<Event> {
    queue.submit(|h| {
        let (cells, charges, density) = (h.read(cells), h.read(charges), h.write(density));
        h.parallel_for(cells.len(), move |i| {
            relax_if::<RELAX>();
            density.atomic(cells[i] as usize).fetch_add(charges[i] * weight, Ordering::Relaxed);
        })
    })
}

pub(super) fn deposit_charge_case(inputs: &Inputs) -> Result<Case> {
    let ((n, grid), weight) = (inputs.size((4_000_000, 10_000), (1000, 20)), 0.3);
    let cells = inputs.buffer(n, |_, rng| rng.random_range(0..grid as u32));
    let charges =
        inputs.buffer(n, |_, rng| if rng.random() { rng.random_range(0.5..1.5) } else { 0.0 });
    let twin = Twin::over([n], &[&cells, &charges, &Out, &n, &weight]);
    let case = Case::floats(twin, Buffer::zeroed(grid), move |it| {
        instance!(deposit_charge, it)(it.queue, &cells, &charges, it.output, weight)
    });
    Ok(case.within(1e-5))
}
