//! Searching and sorting.

use super::*;

fn binary_search(
    queue: &Queue,
    sorted: &Buffer<u32>,
    needles: &Buffer<u32>,
    places: &Buffer<u32>,
) -> Result<Event> {
    queue.submit(|h| {
        let (sorted, needles, places) = (h.read(sorted), h.read(needles), h.write(places));
        h.parallel_for(needles.len(), move |i| {
            let needle = needles[i];
            places.set(i, sorted.as_slice().partition_point(|&key| key < needle) as u32);
        })
    })
}

pub(super) fn binary_search_case(inputs: &Inputs) -> Result<Case> {
    let (len, n) = inputs.size((1_000_000, 3_000_000), (300, 500));
    let sorted = inputs.buffer(len, |i, rng| 100 * i as u32 + rng.random_range(0..100));
    let needles = inputs.buffer(n, |_, rng| rng.random_range(0..100 * len as u32));
    let twin = Twin::over([n], &[&sorted, &len, &needles, &Out, &n]);
    Ok(Case::integers(twin, Buffer::zeroed(n), move |it| {
        binary_search(it.queue, &sorted, &needles, it.output)
    }))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(C)]
struct Slot {
    key: u32,
    value: u32,
}

const EMPTY: u32 = 0;

/// Where `key` is, or else the empty slot where it belongs. The table's length is a power of two.
fn probe(table: &[Slot], key: u32) -> usize {
    let mixed = (key ^ key >> 16).wrapping_mul(0x85eb_ca6b);
    let (mask, hash) = (table.len() - 1, mixed ^ mixed >> 13);
    let mut place = hash as usize & mask;
    while ![key, EMPTY].contains(&table[place].key) {
        place = (place + 1) & mask;
    }
    place
}

/// Looks keys up in a hash table with linear probing.
fn hash_probe(
    queue: &Queue,
    table: &Buffer<Slot>,
    keys: &Buffer<u32>,
    values: &Buffer<u32>,
) -> Result<Event> {
    queue.submit(|h| {
        let (table, keys, values) = (h.read(table), h.read(keys), h.write(values));
        h.parallel_for(keys.len(), move |i| {
            let slot = table[probe(table.as_slice(), keys[i])];
            values.set(i, if slot.key == EMPTY { u32::MAX } else { slot.value });
        })
    })
}

pub(super) fn hash_probe_case(inputs: &Inputs) -> Result<Case> {
    // The table is half full, and has half of the keys that are looked up.
    let (slots, n) = inputs.size((1 << 21, 5_000_000), (256, 500));
    let known = inputs.vec(slots, |_, rng| rng.random_range(1..u32::MAX));
    let mut table = vec![Slot { key: EMPTY, value: 0 }; slots];
    for (&key, value) in known[..slots / 2].iter().zip(0..) {
        let place = probe(&table, key);
        table[place] = Slot { key, value };
    }
    let table = Buffer::from_vec(table);
    let keys = inputs.buffer(n, |_, rng| known[rng.random_range(0..slots)]);
    let twin = Twin::over([n], &[&table, &slots, &keys, &Out, &n]);
    Ok(Case::integers(twin, Buffer::zeroed(n), move |it| {
        hash_probe(it.queue, &table, &keys, it.output)
    }))
}

/// One step of a bitonic sort: orders the pairs that are `1 << level` apart, in runs of `run` keys.
fn bitonic_step(queue: &Queue, keys: &Buffer<u32>, run: usize, level: usize) -> Result<Event> {
    let stride = 1 << level;
    queue.submit(|h| {
        let keys = h.write(keys);
        h.parallel_for(keys.len() / 2, move |pair| {
            let low = 2 * pair - (pair & (stride - 1));
            let (a, b) = (keys.get(low), keys.get(low + stride));
            let (first, second) = if (a < b) == (low & run == 0) { (a, b) } else { (b, a) };
            keys.set(low, first);
            keys.set(low + stride, second);
        })
    })
}

pub(super) fn bitonic_step_case(inputs: &Inputs) -> Result<Case> {
    let n: usize = inputs.size(1 << 24, 1 << 10);
    let (pairs, run) = (n / 2, n / 4);
    let twin = Twin::over([pairs], &[&Out, &pairs, &run, &Step]);
    let case = Case::integers(twin, inputs.buffer(n, |_, rng| rng.random()), move |it| {
        bitonic_step(it.queue, it.output, run, it.step)
    });
    Ok(case.in_steps(run.ilog2() as usize))
}
