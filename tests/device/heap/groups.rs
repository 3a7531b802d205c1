//! Heaps in kernels whose work-items work together.

use sycl::BackendKind;
use sycl_tests::prelude::*;

use super::{digest, numbers};

const SIZE: usize = 24;

fn own_digest(id: usize) -> u64 {
    digest(numbers(id as u32, id as u32 % 11).collect::<Vec<_>>())
}

#[test]
fn each_item_keeps_its_blocks_across_a_collective() {
    on_each_device(|queue| {
        let found = Buffer::<u64>::zeroed(2 * SIZE);
        queue.submit(|h| {
            let found = h.write(&found);
            h.parallel_for(NdRange::new(2 * SIZE, SIZE), move |it| {
                let id = it.global_id() as u32;
                let mut values: Vec<_> = numbers(id, id % 11).collect();
                values.push(it.group().reduce(values.len() as u32, u32::max));
                found.set(it.global_id(), digest(values));
            })
        })?;
        assert_holds(
            &found,
            (0..2 * SIZE as u32).map(|id| digest(numbers(id, id % 11).chain([10]))),
        )
    });
}

#[test]
fn a_reduction_allocates_for_each_index() {
    on_each_device(|queue| {
        let found = Buffer::<u64>::zeroed(1);
        queue.submit(|h| h.parallel_reduce(50_000, &found, 0, own_digest, u64::wrapping_add))?;
        assert_holds(&found, [(0..50_000).map(own_digest).fold(0, u64::wrapping_add)])
    });
}

#[test]
fn items_read_what_group_scope_allocates() {
    fn shared(group: usize) -> (Vec<u32>, String) {
        let mut table = Vec::new();
        numbers(group as u32, 30 + group as u32).for_each(|value| table.push(value));
        (table, format!("group {group}"))
    }
    fn result((table, name): &(Vec<u32>, String), id: usize) -> u64 {
        let mut own = table[id % SIZE..].to_vec();
        own.extend(name.bytes().map(u32::from));
        digest(own)
    }
    on_each_device(|queue| {
        let found = Buffer::<u64>::zeroed(3 * SIZE);
        queue.submit(|h| {
            let found = h.write(&found);
            h.parallel_for_work_group(3, SIZE, move |g| {
                let shared = shared(g.group_id());
                g.parallel_for_work_item(|it| {
                    found.set(it.global_id(), result(&shared, it.global_id()));
                });
            })
        })?;
        assert_holds(&found, (0..3 * SIZE).map(|id| result(&shared(id / SIZE), id)))
    });
}

#[test]
fn a_leaked_block_lasts_for_its_item_and_is_refused_to_others() {
    on_each_device(|queue| {
        let run = |distance: usize| {
            let found = Buffer::<u32>::zeroed(SIZE);
            queue.submit(|h| {
                let found = h.write(&found);
                h.parallel_for_work_group(1, SIZE, move |g| {
                    let of_group: &'static u32 = Box::leak(Box::new(1000));
                    let leaked = g.private(of_group);
                    g.parallel_for_work_item(|it| {
                        if it.local_id() % 2 == 1 {
                            leaked.set(&it, Box::leak(Box::new(it.local_id() as u32)));
                        }
                    });
                    let last =
                        g.reduce(&leaked, |a, b| if std::ptr::eq(a, of_group) { b } else { a });
                    g.parallel_for_work_item(|it| {
                        let chosen = if distance == 0 { leaked.get(&it) } else { last };
                        found.set(it.local_id(), *chosen); // fails: reduced
                    });
                })
            })?;
            found.to_vec()
        };
        assert_same(&run(0)?, (0..SIZE as u32).map(|id| if id % 2 == 1 { id } else { 1000 }));
        if queue.device().backend() != BackendKind::Host {
            let parts = ["the heap of another work-item", marked!("reduced")];
            error_of(run(1), ErrorKind::KernelPanic, &parts);
        }
        Ok(())
    });
}

#[test]
fn a_leaked_block_is_not_followed_after_a_shuffle_or_a_broadcast() {
    on_each_device(|queue| {
        let run = |mask: usize, broadcasts: bool| {
            let found = Buffer::<usize>::zeroed(32);
            queue.submit(|h| {
                let found = h.write(&found);
                h.parallel_for(NdRange::new(32, 32), move |it| {
                    let own: &'static [usize] = vec![it.local_id(); 1 + mask].leak();
                    let shuffled = it.sub_group().shuffle_xor(own, mask);
                    let first = it.group().broadcast(own, 0);
                    let chosen = if broadcasts { first } else { shuffled };
                    found.set(it.local_id(), chosen[0]); // fails: passed
                })
            })?;
            found.to_vec()
        };
        assert_same(&run(0, false)?, 0..32);
        if queue.device().backend() != BackendKind::Host {
            let parts = ["the heap of another work-item", marked!("passed")];
            error_of(run(1, false), ErrorKind::KernelPanic, &parts);
            error_of(run(0, true), ErrorKind::KernelPanic, &parts);
        }
        Ok(())
    });
}
