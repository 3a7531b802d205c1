//! Replaces each number with the sum of all up to it, with hierarchical kernels. Each work-group scans
//! a block, the blocks' totals are scanned in the same way, and each block adds what lies before it.
//!
//! `sycl::algorithms` has a faster scan; here it is spelt out.

use anyhow::{Result, ensure};
use sycl::prelude::*;

const COUNT: u32 = 100_000;
const ITEMS: usize = 128;
/// Each item has two elements, so that all are busy at the widest level of the tree.
const BLOCK: usize = 2 * ITEMS;

/// Scans `tile` with a tree: sums go up it, and then down to the elements that lack them.
fn scan_tile(g: &Group<'_>, tile: Local<'_, u32>) {
    let add = |to: usize, distance: usize| tile.set(to, tile.get(to - distance) + tile.get(to));
    let distances = (0..BLOCK.ilog2()).map(|level| 1 << level);
    for d in distances.clone() {
        g.parallel_for_work_item_in(BLOCK / (2 * d), |it| add((2 * it.local_id() + 2) * d - 1, d));
    }
    for d in distances.rev().skip(1) {
        let nodes = BLOCK / (2 * d) - 1;
        g.parallel_for_work_item_in(nodes, |it| add((2 * it.local_id() + 3) * d - 1, d));
    }
}

fn scan(queue: &Queue, values: &Buffer<u32>) -> sycl::Result<()> {
    let (count, blocks) = (values.len(), values.len().div_ceil(BLOCK));
    let totals = Buffer::zeroed(blocks);
    queue.submit(|h| {
        let (values, totals) = (h.write(values), h.write(&totals));
        h.parallel_for_work_group(blocks, ITEMS, move |g| {
            let (tile, first) = (g.local::<u32, BLOCK>(), g.group_id() * BLOCK);
            g.parallel_for_work_item_in(BLOCK, |it| {
                let i = first + it.local_id();
                tile.set(it.local_id(), if i < count { values.get(i) } else { 0 });
            });
            scan_tile(g, tile.view());
            g.parallel_for_work_item_in(BLOCK.min(count - first), |it| {
                values.set(first + it.local_id(), tile.get(it.local_id()));
            });
            totals.set(g.group_id(), tile.get(BLOCK - 1));
        })
    })?;
    if blocks > 1 {
        scan(queue, &totals)?;
        queue.submit(|h| {
            let totals = h.read(&totals);
            h.parallel_for_each(values, move |i, value: &mut u32| {
                if i >= BLOCK {
                    *value += totals[i / BLOCK - 1];
                }
            })
        })?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());

    let mut numbers: Vec<u32> = (0..COUNT).map(|i| i % 7 + 1).collect();
    let sums = Buffer::from_slice(&numbers);
    scan(&queue, &sums)?;
    let sums = sums.to_vec()?;
    println!("{:?} ... becomes {:?} ... {}", &numbers[..4], &sums[..4], sums[sums.len() - 1]);

    for i in 1..numbers.len() {
        numbers[i] += numbers[i - 1];
    }
    ensure!(sums == numbers, "the sums differ from the host's");
    println!("matches the host");
    Ok(())
}
