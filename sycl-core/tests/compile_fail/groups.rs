//! Work-groups and sub-groups stay with their item, and a collective cannot start inside another.
use std::cell::Cell;

use sycl::prelude::*;

fn send(_: impl Send) {}
fn sync(_: impl Sync) {}

fn groups_stay_on_their_thread(group: WorkGroup, sub_group: SubGroup) {
    // error: between threads
    send(group);
    // error: between threads
    sync(group);
    // error: between threads
    send(sub_group);
    // error: between threads
    sync(sub_group);
}

fn a_group_leaves_its_kernel<'k>(it: NdItem<'k>) -> WorkGroup<'static> {
    // error: lifetime may not live long enough
    it.group()
}

fn a_sub_group_leaves_its_kernel<'k>(it: NdItem<'k>) -> SubGroup<'static> {
    // error: lifetime may not live long enough
    it.sub_group()
}

fn a_collective_inside_another(group: WorkGroup) {
    // error: between threads
    group.reduce(1, |a, b| group.broadcast(a + b, 0));
}

fn an_operation_with_state(sub_group: SubGroup, calls: Cell<u32>) {
    // error: between threads
    sub_group.inclusive_scan(1, |a, b| a + b + calls.replace(1));
}

fn an_address_goes_to_another_lane(sub_group: SubGroup, mine: u32) {
    // error: does not live long enough
    sub_group.shuffle(&mine, 0);
}

fn an_id_of_other_dimensions(group: WorkGroup<[usize; 2]>) {
    // error: does not name an item
    group.broadcast(1, [0, 0, 0]);
}

fn main() {}
