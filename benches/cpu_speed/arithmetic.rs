//! Compute-bound kernels. Rayon and the kernel call the same function for each element.

use rayon::prelude::*;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise_vector;

use crate::harness::{Comparison, Harness, Rayon};

const TARGET: f64 = 3.0;

/// A position and a mass.
type Body = [f32; 4];

/// The square of the acceleration at `[x, y, z]`.
fn pull([x, y, z, _]: Body, bodies: &[Body]) -> f32 {
    const SOFTENING: f32 = 0.01;
    let [mut ax, mut ay, mut az] = [0.0; 3];
    for &[other_x, other_y, other_z, mass] in bodies {
        let [dx, dy, dz] = [other_x - x, other_y - y, other_z - z];
        let square = dx * dx + dy * dy + dz * dz + SOFTENING;
        let strength = mass / (square * square.sqrt());
        [ax, ay, az] = [ax + dx * strength, ay + dy * strength, az + dz * strength];
    }
    ax * ax + ay * ay + az * az
}

pub(crate) fn n_body(harness: &Harness) -> Result<()> {
    let n = harness.size(8192, 101);
    let list: Vec<Body> = noise_vector(0, 4 * n).as_chunks().0.to_vec();
    let bodies = Buffer::from_slice(&list);
    harness.compare(Comparison {
        kernels: &[("n-body", &|queue, out| {
            queue.submit(|h| {
                let (bodies, out) = (h.read(&bodies), h.write(out));
                h.parallel_for(n, move |i| out.set(i, pull(bodies[i], bodies.as_slice())))
            })
        })],
        output: n,
        baseline: &Rayon::new(n, |out| {
            (out, &list).into_par_iter().for_each(|(out, &body)| *out = pull(body, &list));
        }),
        target: TARGET,
        tolerance: 0.0,
    })
}

fn escape_time([row, column]: [usize; 2], step: f32) -> f32 {
    const LIMIT: u32 = 256;
    let (real, imaginary) = (column as f32 * step - 2.0, row as f32 * step - 1.25);
    let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0);
    while count < LIMIT && x * x + y * y <= 4.0 {
        (x, y, count) = (x * x - y * y + real, 2.0 * x * y + imaginary, count + 1);
    }
    count as f32
}

pub(crate) fn mandelbrot(harness: &Harness) -> Result<()> {
    let side = harness.size(1024, 37);
    let step = 2.5 / side as f32;
    harness.compare(Comparison {
        kernels: &[("Mandelbrot", &|queue, out| {
            queue.submit(|h| {
                let out = h.write(out);
                h.parallel_for([side, side], move |id| out.set(id, escape_time(id, step)))
            })
        })],
        output: [side, side],
        baseline: &Rayon::new(side * side, |out| {
            out.par_chunks_mut(side).enumerate().for_each(|(row, out)| {
                (0..).zip(out).for_each(|(column, out)| *out = escape_time([row, column], step));
            });
        }),
        target: TARGET,
        tolerance: 0.0,
    })
}

/// The normal distribution up to `x`, by formula 26.2.17 of Abramowitz and Stegun.
fn cumulative_normal(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.2316419 * x.abs());
    let series =
        t * (0.31938153 + t * (-0.35656378 + t * (1.7814779 + t * (-1.821256 + t * 1.3302744))));
    let tail = 0.3989423 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

/// The price of a European call.
fn call_price(spot: f32, strike: f32, years: f32) -> f32 {
    const RATE: f32 = 0.02;
    const VOLATILITY: f32 = 0.3;
    let deviation = VOLATILITY * years.sqrt();
    let upper = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / deviation;
    let discounted = strike * (-RATE * years).exp();
    spot * cumulative_normal(upper) - discounted * cumulative_normal(upper - deviation)
}

pub(crate) fn black_scholes(harness: &Harness) -> Result<()> {
    let n = harness.size(1 << 22, 1009);
    let lists = [0, 1, 2].map(|seed| noise_vector::<f32>(seed, n));
    let buffers = lists.each_ref().map(|list| Buffer::from_slice(list));
    harness.compare(Comparison {
        kernels: &[("Black-Scholes", &|queue, out| {
            queue.submit(|h| {
                let ([spot, strike, years], out) =
                    (buffers.each_ref().map(|it| h.read(it)), h.write(out));
                h.parallel_for(n, move |i| out.set(i, call_price(spot[i], strike[i], years[i])))
            })
        })],
        output: n,
        baseline: &Rayon::new(n, |out| {
            let options = (out, &lists[0], &lists[1], &lists[2]).into_par_iter();
            options
                .for_each(|(out, &spot, &strike, &years)| *out = call_price(spot, strike, years));
        }),
        target: TARGET,
        // The two sides have their own `exp` and `ln`.
        tolerance: 1e-4,
    })
}
