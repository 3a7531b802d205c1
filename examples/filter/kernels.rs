//! The work on the device. Pictures are indexed `[row, column]`.

use sycl::prelude::*;

pub(crate) type Picture<Pixel> = Buffer<Pixel, [usize; 2]>;

/// A binomial approximation of a Gaussian, applied along rows and then along columns.
const WEIGHTS: [u32; 9] = [1, 8, 28, 56, 70, 56, 28, 8, 1];
/// The sum of all weights, in both directions together.
const SCALE: u32 = 256 * 256;
const RADIUS: usize = WEIGHTS.len() / 2;

/// A work-group writes `TILE` x `TILE` pixels, for which it reads `SPAN` x `SPAN`.
const TILE: usize = 16;
const SPAN: usize = TILE + 2 * RADIUS;

pub(crate) fn grey(
    queue: &Queue,
    input: &Picture<[u8; 3]>,
    output: &Picture<u8>,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for(input.extent(), move |id| {
            let [red, green, blue] = input[id].map(u32::from);
            output.set(id, ((77 * red + 150 * green + 29 * blue + 128) / 256) as u8);
        })
    })
}

pub(crate) fn blur(
    queue: &Queue,
    input: &Picture<u8>,
    output: &Picture<u8>,
) -> sycl::Result<Event> {
    let [rows, columns] = input.extent();
    let groups = [rows.div_ceil(TILE), columns.div_ceil(TILE)];
    queue.submit(|h| {
        let (input, output) = (h.read(input), h.write(output));
        h.parallel_for_work_group(groups, [TILE, TILE], move |g| {
            let [top, left] = g.group_id().map(|id| id * TILE);

            // The tile and its border. Past the picture's edge, the edge is repeated.
            let pixels = g.local_2d::<u32, SPAN, SPAN>();
            g.parallel_for_work_item_in([SPAN, SPAN], |it| {
                let [r, c] = it.local_id();
                let row = (top + r).saturating_sub(RADIUS).min(rows - 1);
                let column = (left + c).saturating_sub(RADIUS).min(columns - 1);
                pixels.set([r, c], input[[row, column]].into());
            });

            let across = g.local_2d::<u32, SPAN, TILE>();
            g.parallel_for_work_item_in([SPAN, TILE], |it| {
                let [r, c] = it.local_id();
                across.set([r, c], weighted_sum(|k| pixels.get([r, c + k])));
            });

            g.parallel_for_work_item(|it| {
                let ([row, column], [r, c]) = (it.global_id(), it.local_id());
                if row < rows && column < columns {
                    let sum = weighted_sum(|k| across.get([r + k, c]));
                    output.set([row, column], ((sum + SCALE / 2) / SCALE) as u8);
                }
            });
        })
    })
}

fn weighted_sum(sample: impl Fn(usize) -> u32) -> u32 {
    WEIGHTS.iter().enumerate().map(|(k, weight)| weight * sample(k)).sum()
}
