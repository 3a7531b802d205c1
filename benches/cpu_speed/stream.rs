//! The five BabelStream kernels, on `f64`.

use rayon::prelude::*;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::noise_vector;
use sycl_benches::timing::Submit;

use crate::harness::{Baseline, Comparison, Harness, Rayon};

const SCALAR: f64 = 0.4;

pub(crate) fn run(harness: &Harness) -> Result<()> {
    let n = harness.size(1 << 25, 10_007);
    let (xs, ys) = (noise_vector::<f64>(0, n), noise_vector::<f64>(1, n));
    let (x, y) = (Buffer::from_slice(&xs), Buffer::from_slice(&ys));
    let compare = |name, output, baseline: &dyn Baseline<f64>, submit: Submit<'_, f64, usize>| {
        harness.compare(Comparison {
            kernels: &[(name, submit)],
            output,
            baseline,
            target: 0.95,
            tolerance: 0.0,
        })
    };

    let copy = Rayon::new(n, |out| (out, &xs).into_par_iter().for_each(|(out, x)| *out = *x));
    compare("stream copy", n, &copy, &|queue, out| {
        queue.submit(|h| {
            let (x, out) = (h.read(&x), h.write(out));
            h.parallel_for(n, move |i| out.set(i, x[i]))
        })
    })?;
    drop(copy);

    let mul =
        Rayon::new(n, |out| (out, &xs).into_par_iter().for_each(|(out, x)| *out = SCALAR * x));
    compare("stream mul", n, &mul, &|queue, out| {
        queue.submit(|h| {
            let (x, out) = (h.read(&x), h.write(out));
            h.parallel_for(n, move |i| out.set(i, SCALAR * x[i]))
        })
    })?;
    drop(mul);

    let add =
        Rayon::new(n, |out| (out, &xs, &ys).into_par_iter().for_each(|(out, x, y)| *out = x + y));
    compare("stream add", n, &add, &|queue, out| {
        queue.submit(|h| {
            let (x, y, out) = (h.read(&x), h.read(&y), h.write(out));
            h.parallel_for(n, move |i| out.set(i, x[i] + y[i]))
        })
    })?;
    drop(add);

    let triad = Rayon::new(n, |out| {
        (out, &xs, &ys).into_par_iter().for_each(|(out, x, y)| *out = x + SCALAR * y);
    });
    compare("stream triad", n, &triad, &|queue, out| {
        queue.submit(|h| {
            let (x, y, out) = (h.read(&x), h.read(&y), h.write(out));
            h.parallel_for(n, move |i| out.set(i, x[i] + SCALAR * y[i]))
        })
    })?;
    drop(triad);

    const CHUNK: usize = 1 << 14;
    let dot = Rayon::new(1, |out| {
        out[0] = xs.par_chunks(CHUNK).zip(ys.par_chunks(CHUNK)).map(|(x, y)| dot(x, y)).sum();
    });
    compare("stream dot", 1, &dot, &|queue, total| {
        queue.submit(|h| {
            let (x, y) = (h.read(&x), h.read(&y));
            h.parallel_reduce(n, total, 0.0, move |i| x[i] * y[i], |a, b| a + b)
        })
    })
}

/// With several sums, since rustc does not vectorise a single one.
fn dot(xs: &[f64], ys: &[f64]) -> f64 {
    let ((x_blocks, x_rest), (y_blocks, y_rest)) = (xs.as_chunks::<16>(), ys.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (xs, ys) in x_blocks.iter().zip(y_blocks) {
        sums.iter_mut().zip(xs.iter().zip(ys)).for_each(|(sum, (x, y))| *sum += x * y);
    }
    sums.into_iter().chain(x_rest.iter().zip(y_rest).map(|(x, y)| x * y)).sum()
}
