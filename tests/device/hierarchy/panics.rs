//! Panics in either scope.

use sycl_tests::prelude::*;

use super::{ITEMS, SIZE, add, launch};

#[test]
fn in_group_scope_before_between_and_after_item_loops() {
    on_each_device(|queue| {
        let failing_at = |step| {
            launch(queue, step, |g, out, step| {
                let group = g.group_id();
                assert!(step != 0 || group != 2, "group {group} at once"); // fails: before
                for round in 1..4 {
                    add(g, out, |_| 1);
                    let seen = out.get(group * SIZE + 7);
                    assert!(step != round || group != 1, "saw {seen}"); // fails: between
                }
                out.set(group * SIZE + if step == 4 { 1000 } else { 0 }, 3); // fails: after
            })
        };
        let cases =
            [(0, "before", "group 2 at once"), (2, "between", "saw 2"), (4, "after", "is 10")];
        for (step, mark, message) in cases {
            error_of(failing_at(step), ErrorKind::KernelPanic, &[marked!(mark), message]);
            assert_same(&failing_at(9)?, [3; ITEMS]);
        }
        Ok(())
    });
}

#[test]
fn in_item_scope_the_group_goes_no_further() {
    on_each_device(|queue| {
        let failing_at = |victim| {
            launch(queue, victim, |g, out, victim| {
                let done = g.local::<u32, 100>();
                g.parallel_for_work_item_in(100, |it| done.set(it.local_id(), 0));
                // Without the failed item's part this loop would never end.
                while (0..100).any(|i| done.get(i) == 0) {
                    g.parallel_for_work_item_in(100, |it| {
                        let i = it.local_id();
                        assert!(i as u32 != victim || it.group_id() != 1, "item {i};"); // fails: item
                        done.set(i, 1);
                    });
                }
                add(g, out, |i| 1 / done.get(i as usize));
            })
        };
        for victim in [0, 33, 99] {
            let parts: [&str; 2] = [marked!("item"), &format!("item {victim};")];
            error_of(failing_at(victim), ErrorKind::KernelPanic, &parts);
        }
        assert_same(&failing_at(100)?, [1; ITEMS]);
        Ok(())
    });
}

#[test]
fn in_the_operation_of_reduce_and_in_an_item_loop_that_cannot_return() {
    on_each_device(|queue| {
        let with_limit = |limit| {
            launch(queue, limit, |g, out, limit| {
                if limit == 0 {
                    g.parallel_for_work_item(|_| panic!("every item")); // fails: all
                }
                let sum = g.reduce(&g.private(1), |a, b| {
                    assert!(a + b <= limit, "over the limit"); // fails: reduce
                    a + b
                });
                add(g, out, |_| sum);
            })
        };
        error_of(with_limit(0), ErrorKind::KernelPanic, &[marked!("all"), "every item"]);
        error_of(with_limit(39), ErrorKind::KernelPanic, &[marked!("reduce"), "over the limit"]);
        assert_same(&with_limit(40)?, [40; ITEMS]);
        Ok(())
    });
}
