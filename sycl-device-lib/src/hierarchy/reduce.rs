//! Implements `Group::reduce`: a tree reduction in work-group memory, or a plain fold on the host.

use sycl_abi::on_device;

use super::local_array::GroupVariable;
use super::{Group, Private};
use crate::{Element, Extent};

#[inline]
pub(super) fn reduce<E: Extent, T: Element>(
    group: &Group<'_, E>,
    values: &Private<'_, T>,
    op: &(impl Fn(T, T) -> T + Sync),
) -> T {
    // The tree's memory is fixed before the group's size is known, so wide values get fewer slots.
    if !on_device() {
        in_order(group.size.id_count(), values, op)
    } else if const { size_of::<T>() <= 8 } {
        by_tree::<256, E, T>(group, values, op)
    } else if const { size_of::<T>() <= 64 } {
        by_tree::<32, E, T>(group, values, op)
    } else if const { size_of::<T>() <= 512 } {
        by_tree::<4, E, T>(group, values, op)
    } else {
        by_tree::<1, E, T>(group, values, op)
    }
}

#[inline(never)]
fn in_order<T: Element>(count: usize, values: &Private<'_, T>, op: &impl Fn(T, T) -> T) -> T {
    // SAFETY: this is group scope, so no item is using its value.
    let value = |position| unsafe { values.on_host_at(position).read() };
    (1..count).map(value).fold(value(0), op)
}

/// The items fold their values into the slots, `SLOTS` at a time. Then the slots are halved to one.
#[inline]
fn by_tree<const SLOTS: usize, E: Extent, T: Element>(
    group: &Group<'_, E>,
    values: &Private<'_, T>,
    op: &(impl Fn(T, T) -> T + Sync),
) -> T {
    let slots = GroupVariable::<[T; SLOTS]>::new();
    let count = group.size.id_count();
    let mut first = 0;
    while first < count {
        group.parallel_for_work_item(|item| {
            let index = item.physical_linear_id().wrapping_sub(first);
            if index < SLOTS {
                let value = values.get(&item);
                // SAFETY: one item has this slot, which the first round initialises.
                unsafe {
                    let slot = slots.base::<T>().add(index);
                    slot.write(if first == 0 { value } else { op(slot.read(), value) });
                }
            }
        });
        first = first.wrapping_add(SLOTS);
    }
    let mut live = if count < SLOTS { count } else { SLOTS };
    while live > 1 {
        let half = live.wrapping_add(1) >> 1;
        group.parallel_for_work_item(|item| {
            let index = item.physical_linear_id();
            let partner = index.wrapping_add(half);
            if partner < live {
                // SAFETY: both slots are below `live`, so initialised, and no other item uses them.
                unsafe {
                    let slot = slots.base::<T>().add(index);
                    slot.write(op(slot.read(), slots.base::<T>().add(partner).read()));
                }
            }
        });
        live = half;
    }
    // SAFETY: a group has at least one item, which initialised the first slot.
    unsafe { slots.base::<T>().read() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_takes_each_value_once_for_any_group_size() {
        for size in 1..=70 {
            let group = Group::new(0, size, 1);
            let values = group.private(0u128);
            group.parallel_for_work_item(|item| values.set(&item, 1 << item.local_id()));
            let (add, all) = (|a, b| a + b, (1 << size) - 1);
            assert_eq!(by_tree::<32, _, _>(&group, &values, &add), all);
            assert_eq!(by_tree::<1, _, _>(&group, &values, &add), all);
        }
    }
}
