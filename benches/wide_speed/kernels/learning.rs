//! Kernels of machine learning.

use super::*;

/// A work-group for each row.
fn softmax<const RELAX: bool>(queue: &Queue, scores: &Matrix, shares: &Matrix) -> Result<Event> {
    let [rows, columns] = scores.extent();
    queue.submit(|h| {
        let (scores, shares) = (h.read(scores), h.write(shares));
        h.parallel_for(NdRange::new(rows * GROUP, GROUP), move |it| {
            relax_if::<RELAX>();
            let row = it.group_id();
            let mine = || (it.local_id()..columns).step_by(GROUP);
            let largest = mine().map(|c| scores[[row, c]]).fold(f32::NEG_INFINITY, f32::max);
            let largest = it.group().reduce(largest, f32::max);
            let sum: f32 = mine().map(|c| (scores[[row, c]] - largest).exp()).sum();
            let sum = it.group().reduce(sum, |a, b| a + b);
            for c in mine() {
                shares.set([row, c], (scores[[row, c]] - largest).exp() / sum);
            }
        })
    })
}

pub(super) fn softmax_case(inputs: &Inputs) -> Result<Case> {
    let extent @ [rows, columns] = inputs.size([6000, 3000], [3, 600]);
    let scores = inputs.uniform(rows * columns, -5.0, 5.0).reshape(extent)?;
    let twin = Twin::over([rows * GROUP], &[&scores, &Out, &columns]);
    let case = Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(softmax, it)(it.queue, &scores, it.output)
    });
    Ok(case.within(2e-6))
}

/// A sub-group for each row.
fn layer_norm<const RELAX: bool>(
    queue: &Queue,
    x: &Matrix,
    [gains, biases]: [&Buffer<f32>; 2],
    y: &Matrix,
    groups: usize,
) -> Result<Event> {
    let [rows, columns] = x.extent();
    queue.submit(|h| {
        let (x, gains, biases, y) = (h.read(x), h.read(gains), h.read(biases), h.write(y));
        h.parallel_for(NdRange::new(groups * GROUP, GROUP), move |it| {
            relax_if::<RELAX>();
            let warp = it.sub_group();
            let first = it.group_id() * warp.group_range() + warp.group_id();
            for row in (first..rows).step_by(groups * warp.group_range()) {
                let values = &x.as_slice()[row * columns..][..columns];
                let mine = || values.iter().skip(warp.lane()).step_by(warp.size());
                let mean = warp.reduce(mine().sum::<f32>(), |a, b| a + b) / columns as f32;
                let squares: f32 = mine().map(|value| (value - mean).powi(2)).sum();
                let variance = warp.reduce(squares, |a, b| a + b) / columns as f32;
                let scale = (variance + 1e-5).sqrt().recip();
                for c in (warp.lane()..columns).step_by(warp.size()) {
                    y.set([row, c], (values[c] - mean) * scale * gains[c] + biases[c]);
                }
            }
        })
    })
}

pub(super) fn layer_norm_case(inputs: &Inputs) -> Result<Case> {
    let extent @ [rows, columns] = inputs.size([24_000usize, 768], [13, 100]);
    let x = inputs.uniform(rows * columns, -2.0, 3.0).reshape(extent)?;
    let (gains, biases) = (inputs.uniform(columns, 0.5, 1.5), inputs.uniform(columns, -0.5, 0.5));
    let groups = rows.div_ceil(GROUP / 32);
    let twin = Twin::over([groups * GROUP], &[&x, &gains, &biases, &Out, &rows, &columns]);
    let case = Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(layer_norm, it)(it.queue, &x, [&gains, &biases], it.output, groups)
    });
    Ok(case.within(2e-6))
}

/// Labels each point with its nearest centre.
fn k_means<const RELAX: bool>(
    queue: &Queue,
    points: &Matrix,
    centres: &Matrix,
    labels: &Buffer<u32>,
) -> Result<Event> {
    let [count, features] = points.extent();
    queue.submit(|h| {
        let (points, centres, labels) = (h.read(points), h.read(centres), h.write(labels));
        h.parallel_for(count, move |i| {
            relax_if::<RELAX>();
            let point = &points.as_slice()[i * features..(i + 1) * features];
            let distances = centres.as_slice().chunks_exact(features).map(|centre| {
                point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c)).sum::<f32>()
            });
            let (nearest, _) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            labels.set(i, nearest as u32);
        })
    })
}

pub(super) fn k_means_case(inputs: &Inputs) -> Result<Case> {
    let (count, clusters, features) = (inputs.size(1_000_000, 300), 16, 10);
    let points = inputs.uniform(count * features, 0.0, 1.0).reshape([count, features])?;
    let centres = inputs.uniform(clusters * features, 0.0, 1.0).reshape([clusters, features])?;
    let twin = Twin::over([count], &[&points, &centres, &Out, &count, &clusters, &features]);
    let case = Case::floats(twin, Buffer::zeroed(count), move |it| {
        instance!(k_means, it)(it.queue, &points, &centres, it.output)
    });
    Ok(case.ill_conditioned())
}
