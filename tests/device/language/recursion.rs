//! Functions that call themselves.

use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn mutually_recursive_even_and_odd() {
    fn even(n: u32) -> bool {
        n == 0 || odd(n - 1)
    }
    fn odd(n: u32) -> bool {
        n != 0 && even(n - 1)
    }
    agrees_with_host(0..20, even);
}

#[test]
fn a_tree_of_calls_that_borrow_their_callers_variables() {
    fn paths(n: u32, calls: &mut u32) -> u32 {
        let mut below = 0;
        let count = if n < 2 { 1 } else { paths(n - 1, &mut below) + paths(n - 2, &mut below) };
        *calls += below + 1;
        count
    }
    agrees_with_host(0..12, |n| {
        let mut calls = 0;
        (paths(n, &mut calls), calls)
    });
}

#[test]
fn sorting_two_elements_and_more() {
    agrees_with_host(random_words(50), |word| {
        let (mut two, mut eight) = ([word as u32, (word >> 32) as u32], word.to_le_bytes());
        two.sort_unstable();
        eight[..word as usize % 9].sort_unstable();
        (two, eight)
    });
}

/// The sum of 1 to `n`, by `n + 1` nested calls.
fn triangle(n: u64) -> u64 {
    if n == 0 { 0 } else { n + triangle(n - 1) } // fails: too deep
}

#[test]
fn a_kernel_can_ask_for_more_room() {
    agrees_with_host([0, 1, 499], |n| {
        sycl::recursion_depth::<500>();
        triangle(n)
    });
}

#[test]
fn a_stack_overflow_is_an_error_that_says_how_to_make_room() {
    on_each_device(|queue| {
        let depths = Buffer::from_slice(&[3, 1000]);
        let sums = sycl_tests::library::map(queue, &depths, triangle)?.to_vec();
        if queue.device().backend() == sycl::BackendKind::Host {
            assert_eq!(sums?, [6, 500_500]);
        } else {
            let parts = [marked!("too deep"), "stack overflow", "`sycl::recursion_depth::<N>()`"];
            error_of(sums, ErrorKind::KernelPanic, &parts);
        }
        Ok(())
    });
}

#[test]
fn a_panic_deep_in_a_recursion_through_dyn_keeps_its_message() {
    trait Node {
        fn value(&self) -> u32;
    }
    struct Share<'a>(&'a dyn Node, u32);
    impl Node for u32 {
        fn value(&self) -> u32 {
            *self
        }
    }
    impl Node for Share<'_> {
        fn value(&self) -> u32 {
            let whole = self.0.value();
            assert!(whole.is_multiple_of(self.1), "{whole} is no multiple of {}", self.1); // fails: share
            whole / self.1
        }
    }
    on_each_device(|queue| {
        let quotients = |inputs: &[u32]| {
            let divide = |x: u32| {
                let half = Share(&x, 2);
                Share(&Share(if x > 10 { &half } else { &x }, 3), 1).value()
            };
            sycl_tests::library::map(queue, &Buffer::from_slice(inputs), divide)?.to_vec()
        };
        assert_eq!(quotients(&[9, 24])?, [3, 4]);
        let parts = [marked!("share"), "7 is no multiple of 3"];
        error_of(quotients(&[9, 14]), ErrorKind::KernelPanic, &parts);
        Ok(())
    });
}

#[test]
fn barriers_on_the_way_down_and_up() {
    /// Gives every item the sum of the tile's first `2 * half` values, plus the number of levels.
    fn sum(it: &NdItem<'_, usize>, tile: Local<'_, u32>, half: usize) -> u32 {
        it.barrier();
        let i = it.local_id();
        if half == 0 {
            return tile.get(0);
        }
        if i < half {
            tile.set(i, tile.get(i) + tile.get(i + half));
        }
        let total = sum(it, tile, half / 2);
        it.barrier();
        total + 1
    }
    on_each_device(|queue| {
        let sums = Buffer::<u32>::zeroed(32);
        queue.submit(|h| {
            let (sums, tile) = (h.write(&sums), h.local::<u32, _>(16));
            h.parallel_for(NdRange::new(32, 16), move |it| {
                tile.set(it.local_id(), it.global_id() as u32);
                sums.set(it.global_id(), sum(&it, tile, 8));
            })
        })?;
        assert_holds(&sums, (0..32).map(|i| 124 + i / 16 * 256))
    });
}

#[test]
fn in_group_scope_and_in_item_scope() {
    on_each_device(|queue| {
        let sums = Buffer::<u64>::zeroed(12);
        queue.submit(|h| {
            let sums = h.write(&sums);
            h.parallel_for_work_group(3, 4, move |g| {
                let base = triangle(g.group_id() as u64 + 10);
                g.parallel_for_work_item(|it| {
                    sums.set(it.global_id(), base * triangle(it.local_id() as u64));
                });
            })
        })?;
        assert_holds(&sums, (0..12).map(|i| triangle(i / 4 + 10) * triangle(i % 4)))
    });
}
