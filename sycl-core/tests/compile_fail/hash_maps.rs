//! A hash map's accessors last for one command, and give only what they were asked for.
use sycl::collections::HashMap;
use sycl::prelude::*;

fn shared_reference_inserts(queue: Queue, map: HashMap<usize, u32>) {
    // error: no method named `insert`
    let _ = queue.iter(0..3).with(&map).map(|(key, map)| map.insert(key, 1));
}

fn entry_leaves_its_call(queue: Queue, mut map: HashMap<usize, u32>) {
    // error: lifetime may not live long enough
    let _ = queue.iter(0..3).with(&mut map).map(|(key, map)| map.entry(key));
}

fn entry_has_no_atomics(h: Handler<'_>, map: HashMap<u32, [f32; 3]>) {
    // error: has no atomic operations
    h.write_map(&map).entry(1);
}

fn value_is_not_pod() {
    // error: is not `Pod`
    let _ = HashMap::with_capacity(1) as HashMap<u32, bool>;
}

fn main() {}
