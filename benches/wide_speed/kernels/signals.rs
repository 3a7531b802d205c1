//! Kernels on long runs of samples.

use super::*;

/// A filter whose width is known only at run time.
fn convolution<const RELAX: bool>(
    queue: &Queue,
    signal: &Buffer<f32>,
    taps: &Buffer<f32>,
    filtered: &Buffer<f32>,
) -> Result<Event> {
    queue.submit(|h| {
        let (signal, taps, filtered) = (h.read(signal), h.read(taps), h.write(filtered));
        h.parallel_for(filtered.len(), move |i| {
            relax_if::<RELAX>();
            let window = signal.as_slice().windows(taps.len()).nth(i).unwrap();
            filtered.set(i, window.iter().zip(taps.as_slice()).map(|(x, tap)| x * tap).sum());
        })
    })
}

pub(super) fn convolution_case(inputs: &Inputs) -> Result<Case> {
    let (n, width) = (inputs.size(8_000_000, 500), 31);
    let (signal, taps) =
        (inputs.uniform(n + width - 1, -1.0, 1.0), inputs.uniform(width, 0.0, 0.1));
    let twin = Twin::over([n], &[&signal, &taps, &Out, &n, &width]);
    Ok(Case::floats(twin, Buffer::zeroed(n), move |it| {
        instance!(convolution, it)(it.queue, &signal, &taps, it.output)
    }))
}

/// The mean of each four samples. Its case gives it slices of buffers that start at odd offsets.
fn decimate_slice<const RELAX: bool>(
    queue: &Queue,
    signal: &Buffer<f32>,
    means: &Buffer<f32>,
) -> Result<Event> {
    queue.submit(|h| {
        let (signal, means) = (h.read(signal), h.write(means));
        h.parallel_for(means.len(), move |i| {
            relax_if::<RELAX>();
            means.set(i, signal.as_slice()[4 * i..4 * i + 4].iter().sum::<f32>() / 4.0);
        })
    })
}

pub(super) fn decimate_slice_case(inputs: &Inputs) -> Result<Case> {
    let (n, from, to) = (inputs.size(8_000_000, 500), 1, 3);
    let signal = inputs.uniform(from + 4 * n, -1.0, 1.0);
    let twin = Twin::over([n], &[&signal, &from, &Out, &to, &n]);
    Ok(Case::floats(twin, Buffer::zeroed(to + n), move |it| {
        instance!(decimate_slice, it)(it.queue, &signal.slice(from..), &it.output.slice(to..))
    }))
}

/// A short kernel, after which the host reads one number, as in a loop that tests for convergence.
fn count_and_read(
    queue: &Queue,
    errors: &Buffer<u32>,
    count: &Buffer<u32>,
    limit: u32,
) -> Result<Event> {
    let event = queue.submit(|h| {
        let (errors, count) = (h.read(errors), h.write(count));
        h.parallel_for(errors.len(), move |i| {
            if errors[i] > limit {
                count.atomic(0).fetch_add(1, Ordering::Relaxed);
            }
        })
    })?;
    count.get(0)?;
    Ok(event)
}

pub(super) fn count_and_read_case(inputs: &Inputs) -> Result<Case> {
    let (n, limit) = (inputs.size(50_000, 1000), 990usize);
    let errors = inputs.buffer(n, |_, rng| rng.random_range(0..1000));
    let twin = Twin::over([n], &[&errors, &Out, &n, &limit]).reading_back();
    Ok(Case::integers(twin, Buffer::zeroed(1), move |it| {
        count_and_read(it.queue, &errors, it.output, limit as u32)
    }))
}
