//! What must stay on its thread, in its place, or read-only.
use sycl::prelude::*;

fn send(_: impl Send) {}
fn sync(_: impl Sync) {}

fn items_stay_on_their_thread(nd: NdItem, item: Item, private: Private<u32>) {
    // error: between threads
    send(nd);
    // error: between threads
    sync(nd);
    // error: between threads
    send(item);
    // error: between threads
    sync(item);
    // error: between threads
    send(private);
}

fn a_local_array_is_not_copy(g: &Group) {
    let tile = g.local::<u32, 4>();
    // error: use of moved value
    let _both = (tile, tile);
}

fn a_read_is_read_only(x: Read<u32>) {
    // error: cannot assign
    x[0] = 1;
}

fn an_atomic_gives_no_pointer(x: Write<u32>) {
    // error: no method named
    x.atomic(0).as_ptr();
}

fn a_write_gives_no_slice(x: Write<u32>) {
    // error: no method named
    x.as_slice();
}

fn only_zeroable_is_zeroed() {
    // error: Zeroable
    Buffer::<std::num::NonZeroU8>::zeroed(1);
}

fn host_accessor_leaves_its_thread(x: &'static Buffer<u32>) {
    let accessor = x.host_write().unwrap();
    // error: cannot be sent between threads
    std::thread::spawn(move || drop(accessor));
}

fn main() {}
