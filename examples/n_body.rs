//! Lets a cloud of bodies fall together under gravity. Each body feels all the others, which a
//! work-group passes through its memory a tile at a time.

use anyhow::{Result, ensure};
use clap::Parser;
use glam::{Vec3, vec3};
use sycl::prelude::*;

const TILE: usize = 128;
const TIME_STEP: f32 = 0.01;
/// Added to a squared distance, so that a close pair's pull is finite and a body's own is zero.
const SOFTENING: f32 = 0.01;

/// Simulates gravity among all pairs of bodies, and checks the result against the host.
#[derive(Parser)]
struct Options {
    /// How many bodies there are.
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    bodies: u32,
    /// How many steps of time to take.
    #[arg(long, default_value_t = 10)]
    steps: u32,
}

#[derive(Clone, Copy, PartialEq)]
struct Body {
    position: Vec3,
    velocity: Vec3,
    mass: f32,
}

impl Body {
    /// All that other bodies need of it, in a type that work-items can share.
    fn as_source(&self) -> [f32; 4] {
        self.position.extend(self.mass).to_array()
    }

    fn advance(&mut self, acceleration: Vec3) {
        self.velocity += acceleration * TIME_STEP;
        self.position += self.velocity * TIME_STEP;
    }
}

fn pull(on: Vec3, [x, y, z, mass]: [f32; 4]) -> Vec3 {
    let way = vec3(x, y, z) - on;
    let square = way.length_squared() + SOFTENING;
    way * (mass / (square * square.sqrt()))
}

fn step(queue: &Queue, bodies: &Buffer<Body>, pulls: &Buffer<[f32; 3]>) -> sycl::Result<Event> {
    let (count, tiles) = (bodies.len(), bodies.len().div_ceil(TILE));
    queue.submit(|h| {
        let (bodies, pulls, tile) = (h.read(bodies), h.write(pulls), h.local(TILE));
        h.parallel_for(NdRange::new(tiles * TILE, TILE), move |it| {
            // Items past the last body still fill their part of each tile, and come to the barriers.
            let position = bodies[it.global_id().min(count - 1)].position;
            let mut sum = Vec3::ZERO;
            for t in 0..tiles {
                let i = t * TILE + it.local_id();
                tile.set(it.local_id(), if i < count { bodies[i].as_source() } else { [0.0; 4] });
                it.barrier();
                for k in 0..TILE {
                    sum += pull(position, tile.get(k));
                }
                it.barrier();
            }
            if it.global_id() < count {
                pulls.set(it.global_id(), sum.to_array());
            }
        })
    })?;
    queue.submit(|h| {
        let pulls = h.read(pulls);
        h.parallel_for_each(bodies, move |i, body: &mut Body| body.advance(pulls[i].into()))
    })
}

fn step_on_host(bodies: &mut [Body]) {
    let sources: Vec<_> = bodies.iter().map(Body::as_source).collect();
    for body in bodies {
        body.advance(sources.iter().map(|&source| pull(body.position, source)).sum());
    }
}

/// Bodies at rest in a cube, with a mass of one in all.
fn cloud(count: u32) -> Vec<Body> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut position = || vec3(rng.f32(), rng.f32(), rng.f32()) - 0.5;
    let mass = 1.0 / count as f32;
    (0..count).map(|_| Body { position: position(), velocity: Vec3::ZERO, mass }).collect()
}

fn radius(bodies: &[Body]) -> f32 {
    bodies.iter().map(|body| body.mass * body.position.length_squared()).sum::<f32>().sqrt()
}

fn main() -> Result<()> {
    let options = Options::parse();
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let start = cloud(options.bodies);
    let (bodies, pulls) = (Buffer::from_slice(&start), Buffer::zeroed(start.len()));
    for _ in 0..options.steps {
        step(&queue, &bodies, &pulls)?;
    }
    let end = bodies.to_vec()?;
    println!("the cloud's radius went from {:.4} to {:.4}", radius(&start), radius(&end));

    // A device's arithmetic is the host's, and both add in the same order, so no tolerance is needed.
    let mut expected = start;
    (0..options.steps).for_each(|_| step_on_host(&mut expected));
    ensure!(end == expected, "the bodies differ from the host's");
    println!("matches the host");
    Ok(())
}
