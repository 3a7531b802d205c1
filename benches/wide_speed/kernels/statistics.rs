//! Probability and finance.

use std::f64::consts::TAU;

use rand_pcg::Pcg32;

use super::*;

/// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
fn normal_cdf(x: f32) -> f32 {
    const COEFFICIENTS: [f32; 4] = [-1.821_256, 1.781_477_9, -0.356_563_78, 0.319_381_53];
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series = t * COEFFICIENTS.iter().fold(1.330_274_5, |sum, c| sum * t + c);
    let tail = 0.398_942_3 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

/// The prices of call options: `exp`, `ln`, `sqrt` and division in `f32`.
fn black_scholes<const RELAX: bool>(
    queue: &Queue,
    [spots, strikes, years]: [&Buffer<f32>; 3],
    prices: &Buffer<f32>,
    rate: f32,
    volatility: f32,
) -> Result<Event> {
    queue.submit(|h| {
        let (spots, strikes, years) = (h.read(spots), h.read(strikes), h.read(years));
        let prices = h.write(prices);
        h.parallel_for(prices.len(), move |i| {
            relax_if::<RELAX>();
            let (spot, strike, time) = (spots[i], strikes[i], years[i]);
            let spread = volatility * time.sqrt();
            let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * time) / spread;
            let discounted = strike * (-rate * time).exp();
            prices.set(i, spot * normal_cdf(d) - discounted * normal_cdf(d - spread));
        })
    })
}

pub(super) fn black_scholes_case(inputs: &Inputs) -> Result<Case> {
    let (n, rate, volatility) = (inputs.size(10_000_000, 500), 0.02, 0.3);
    let (spots, strikes) = (inputs.uniform(n, 20.0, 100.0), inputs.uniform(n, 20.0, 100.0));
    let years = inputs.uniform(n, 0.25, 5.0);
    let twin = Twin::over([n], &[&spots, &strikes, &years, &Out, &n, &rate, &volatility]);
    let case = Case::floats(twin, Buffer::zeroed(n), move |it| {
        let options = [&spots, &strikes, &years];
        instance!(black_scholes, it)(it.queue, options, it.output, rate, volatility)
    });
    Ok(case.within(1e-5))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(C)]
struct Gaussian {
    weight: f64,
    mean: f64,
    variance: f64,
}

impl Gaussian {
    fn density(&self, x: f64) -> f64 {
        let exponent = -(x - self.mean).powi(2) / (2.0 * self.variance);
        self.weight * exponent.exp() / (TAU * self.variance).sqrt()
    }
}

/// The log-likelihood of each sample: `exp`, `ln`, `sqrt` and division in `f64`.
fn gaussian_mixture<const RELAX: bool>(
    queue: &Queue,
    samples: &Buffer<f64>,
    mixture: &Buffer<Gaussian>,
    likelihoods: &Buffer<f64>,
) -> Result<Event> {
    queue.submit(|h| {
        let (samples, mixture) = (h.read(samples), h.read(mixture));
        let likelihoods = h.write(likelihoods);
        h.parallel_for(samples.len(), move |i| {
            relax_if::<RELAX>();
            let x = samples[i];
            let density: f64 = mixture.as_slice().iter().map(|it| it.density(x)).sum();
            likelihoods.set(i, density.ln());
        })
    })
}

pub(super) fn gaussian_mixture_case(inputs: &Inputs) -> Result<Case> {
    let (n, components) = (inputs.size(4_000_000, 500), 6);
    let samples = inputs.buffer(n, |_, rng| rng.random_range(-5.0..5.0));
    let mixture = inputs.buffer(components, |_, rng| Gaussian {
        weight: rng.random_range(0.1..0.25),
        mean: rng.random_range(-4.0..4.0),
        variance: rng.random_range(0.5..2.0),
    });
    let twin = Twin::over([n], &[&samples, &mixture, &Out, &n, &components]);
    let case = Case::floats(twin, Buffer::zeroed(n), move |it| {
        instance!(gaussian_mixture, it)(it.queue, &samples, &mixture, it.output)
    });
    Ok(case.within(1e-14))
}

/// Counts the random points that fall in the unit circle, with a generator for each work-item.
fn monte_carlo<const RELAX: bool>(
    queue: &Queue,
    hits: &Buffer<u32>,
    seed: u64,
    trials: usize,
) -> Result<Event> {
    queue.submit(|h| {
        h.parallel_for_each(hits, move |i, hits: &mut u32| {
            relax_if::<RELAX>();
            let mut rng = Pcg32::new(seed, i as u64);
            let points = (0..trials).map(|_| (rng.random::<f32>(), rng.random::<f32>()));
            *hits = points.filter(|(x, y)| x * x + y * y < 1.0).count() as u32;
        })
    })
}

pub(super) fn monte_carlo_case(inputs: &Inputs) -> Result<Case> {
    let (n, trials) = inputs.size((1_000_000, 100), (300, 20));
    let case = Case::floats(Twin::over([n], &[&Out, &n, &Step, &trials]), Buffer::zeroed(n), {
        move |it| instance!(monte_carlo, it)(it.queue, it.output, it.step as u64, trials)
    });
    Ok(case.ill_conditioned().in_steps(1 << 30))
}

/// Each work-group counts in work-group memory, and then adds its counts to the totals.
fn histogram(
    queue: &Queue,
    bytes: &Buffer<u8>,
    totals: &Buffer<u32>,
    groups: usize,
) -> Result<Event> {
    queue.submit(|h| {
        let (bytes, totals, counts) = (h.read(bytes), h.write(totals), h.local::<u32, _>(256));
        h.parallel_for(NdRange::new(groups * 256, 256), move |it| {
            let bin = it.local_id();
            counts.set(bin, 0);
            it.barrier();
            for &byte in bytes.as_slice().iter().skip(it.global_id()).step_by(it.global_range()) {
                counts.atomic(byte.into()).fetch_add(1, Ordering::Relaxed);
            }
            it.barrier();
            totals.atomic(bin).fetch_add(counts.get(bin), Ordering::Relaxed);
        })
    })
}

pub(super) fn histogram_case(inputs: &Inputs) -> Result<Case> {
    let (n, groups) = inputs.size((60_000_000, 1024), (3000, 2));
    let bytes = inputs.buffer(n, |_, rng| rng.random::<u8>().midpoint(rng.random()));
    let twin = Twin::over([groups * 256], &[&bytes, &Out, &n]);
    Ok(Case::integers(twin, Buffer::zeroed(256), move |it| {
        histogram(it.queue, &bytes, it.output, groups)
    }))
}
