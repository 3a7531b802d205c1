//! Implements `parallel_for_work_item`: in an image every physical item runs the body, and on the host
//! a loop does.

use core::marker::PhantomData;

use sycl_abi::{intrinsics, on_device};

use super::{Group, Item};
use crate::extent::for_each_id;
use crate::host::observer::{Event, Observer};
use crate::{Extent, ids};

/// What group scope passes to an item loop. The items read their ids from intrinsics.
struct Environment<'a, E, R, F> {
    body: &'a F,
    group_range: E,
    range: R,
}

#[inline]
pub(super) fn physical<E: Extent, F: Fn(Item<'_, E>)>(group: &Group<'_, E>, body: &F) {
    if on_device() {
        let environment = Environment { body, group_range: group.range, range: () };
        // SAFETY: a `Group` is only at hand in group scope, and the environment is the body's own.
        unsafe { intrinsics::item_loop(run_physical::<E, F>, (&raw const environment).cast()) }
    } else {
        run_on_host(group, group.size, body);
    }
}

#[inline]
pub(super) fn logical<E: Extent, F: Fn(Item<'_, E>)>(group: &Group<'_, E>, range: E, body: &F) {
    if on_device() {
        let environment = Environment { body, group_range: group.range, range };
        // SAFETY: a `Group` is only at hand in group scope, and the environment is the body's own.
        unsafe { intrinsics::item_loop(run_logical::<E, F>, (&raw const environment).cast()) }
    } else {
        run_on_host(group, range, body);
    }
}

/// # Safety
/// Only in item scope of an image.
#[inline]
unsafe fn physical_item<'i, E: Extent>(group_range: E) -> Item<'i, E> {
    // SAFETY: the caller's promise.
    let (id, size, group_id) = unsafe { (ids::local_id(), ids::group_size(), ids::group_id()) };
    Item {
        logical_id: id,
        logical_range: size,
        physical_id: id,
        physical_range: size,
        group_id,
        group_range,
        marker: PhantomData,
    }
}

unsafe extern "C" fn run_physical<E: Extent, F: Fn(Item<'_, E>)>(environment: *const u8) {
    // SAFETY: `physical` passes this type, and the image calls this in item scope.
    unsafe {
        let environment = environment.cast::<Environment<'_, E, (), F>>().read();
        (environment.body)(physical_item(environment.group_range));
    }
}

unsafe extern "C" fn run_logical<E: Extent, F: Fn(Item<'_, E>)>(environment: *const u8) {
    // SAFETY: `logical` passes this type.
    let environment = unsafe { environment.cast::<Environment<'_, E, E, F>>().read() };
    // SAFETY: the image calls this in item scope.
    let item = unsafe { physical_item(environment.group_range) };
    let logical_range = environment.range;
    let range = logical_range.to_axes(1);
    let (id, size) = (item.physical_id.to_axes(0), item.physical_range.to_axes(1));
    // The outer loops would count through their axes, however long, to find an inner one empty.
    if E::DIMENSIONS > 1 && (range[0] == 0) | (range[1] == 0) {
        return;
    }
    for_each_strided(range[2], id[2], size[2], |z| {
        for_each_strided(range[1], id[1], size[1], |y| {
            for_each_strided(range[0], id[0], size[0], |x| {
                // One test, not one in each loop: unrolled, these become predicates, and loads overlap.
                if (z < range[2]) & (y < range[1]) & (x < range[0]) {
                    let logical_id = E::from_axes([x, y, z]);
                    (environment.body)(Item { logical_id, logical_range, ..item });
                }
            });
        });
    });
}

/// Calls `f` with each index that is `id` modulo `size`, up to `range` rounded up to a multiple of `size`.
/// The trip count is the same for every item, so a constant range unrolls, and the loop along an absent
/// axis folds away.
#[inline]
fn for_each_strided(range: usize, id: usize, size: usize, f: impl Fn(usize)) {
    let mut base = 0;
    while base < range {
        f(base.wrapping_add(id));
        base = base.wrapping_add(size);
    }
}

#[inline(never)]
fn run_on_host<E: Extent>(group: &Group<'_, E>, range: E, body: &impl Fn(Item<'_, E>)) {
    let observer = Observer::installed();
    if let Some(observer) = observer {
        observer.notify(Event::ItemLoop(range.to_axes(1)));
    }
    for_each_id(range, |logical_id| {
        let item = Item {
            logical_id,
            logical_range: range,
            physical_id: logical_id.zip_axes(group.size, |id, n| if id < n { id } else { id % n }),
            physical_range: group.size,
            group_id: group.id,
            group_range: group.range,
            marker: PhantomData,
        };
        if let Some(observer) = observer {
            let (logical, physical) = (item.local_linear_id(), item.physical_linear_id());
            observer.notify(Event::LogicalItem { logical, physical });
        }
        body(item);
    });
    if let Some(observer) = observer {
        observer.notify(Event::GroupScope);
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;
    use core::cell::RefCell;

    use super::*;

    #[test]
    fn a_physical_item_takes_its_logical_ones_in_ascending_order() {
        let indices = |range, id| {
            let seen = RefCell::new(Vec::new());
            for_each_strided(range, id, 4, |index| seen.borrow_mut().push(index));
            seen.into_inner()
        };
        assert_eq!(indices(10, 1), [1, 5, 9]);
        assert_eq!(indices(8, 2), [2, 6]);
        assert_eq!(indices(2, 2), [2]);
        assert_eq!(indices(0, 0), []);
    }
}
