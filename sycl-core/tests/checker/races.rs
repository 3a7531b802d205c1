//! Races that can be fixed without atomics.

use sycl::prelude::*;

use crate::{GLOBAL_RACE, LOCAL_RACE, assert_reports, checked};

#[test]
fn a_sum_without_atomics_is_reported_the_same_each_time() {
    checked(|queue| {
        for _ in 0..3 {
            let total = Buffer::<u32>::zeroed(1);
            let sum = queue.submit(|h| {
                let total = h.write(&total);
                h.parallel_for(100_000, move |_| {
                    total.update(0, |x| *x += 1); // add
                })
            });
            let remedy = "Work-items run in any order: give each its own element, or use `atomic`.";
            let (first, second) = ("work-item 0 writes at add", "work-item 1 reads at add");
            assert_reports(sum, &[GLOBAL_RACE, first, second, remedy]);
            assert!(total.get(0).is_err());
        }
        Ok(())
    });
}

#[test]
fn a_transpose_in_place() {
    checked(|queue| {
        let transpose = |from: &Buffer<[u8; 3], _>, to: &Buffer<[u8; 3], _>| {
            queue.submit(|h| {
                let (from, to) = (h.write(from), h.write(to));
                h.parallel_for([70, 70], move |[r, c]| {
                    if r.abs_diff(c) > 40 {
                        let pixel = from.get([c, r]); // load
                        to.set([r, c], pixel); // store
                    }
                })
            })
        };
        let (a, b) = (Buffer::zeroed([70, 70]), Buffer::zeroed([70, 70]));
        transpose(&a, &b)?.wait()?;
        let lines = ["work-item [0, 41] writes at store", "work-item [41, 0] reads at load"];
        assert_reports(transpose(&a, &a), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}

#[test]
fn two_terms_of_a_reduction_write_the_same_value() {
    checked(|queue| {
        let mark = |period: usize| {
            let (marks, total) = (Buffer::<u8>::zeroed(6000), Buffer::<u32>::zeroed(1));
            queue.submit(|h| {
                let marks = h.write(&marks);
                let term = move |[r, c]: [usize; 2]| {
                    marks.set((100 * r + c) % period, 1); // mark
                    1
                };
                h.parallel_reduce([60, 100], &total, 0, term, |a, b| a + b)
            })
        };
        mark(6000)?.wait()?;
        let lines = ["work-item [0, 0] writes at mark", "work-item [59, 99] writes at mark"];
        assert_reports(mark(5999), &[GLOBAL_RACE, lines[0], lines[1]]);
        Ok(())
    });
}

#[test]
fn either_barrier_of_a_tiled_loop_is_missing() {
    checked(|queue| {
        let tiles = |barriers: [bool; 2]| {
            queue.submit(|h| {
                let tile = h.local::<f32, _>([4, 16]);
                h.parallel_for(NdRange::new([8, 32], [4, 16]), move |it| {
                    let [r, c] = it.local_id();
                    let barrier = |which: usize| barriers[which].then(|| it.barrier());
                    for round in 0..2 {
                        tile.set([r, c], round as f32); // fill
                        barrier(0);
                        _ = tile.get([3 - r, c]); // use
                        barrier(1);
                    }
                })
            })
        };
        tiles([true, true])?.wait()?;
        let item = |row, what| format!("work-item [{row}, 0] of work-group [0, 0] {what}");
        let (writes, reads) = ("writes at fill", "reads at use");
        let remedy = "Put a barrier between the two, or use `atomic` for both.";
        assert_reports(tiles([false, true]), &[LOCAL_RACE, &item(1, reads), &item(2, writes)]);
        assert_reports(
            tiles([true, false]),
            &[LOCAL_RACE, &item(1, writes), &item(2, reads), remedy],
        );
        Ok(())
    });
}

#[test]
fn a_barrier_does_not_order_two_groups() {
    checked(|queue| {
        let shift = |groups: usize| {
            let data = Buffer::<u64>::zeroed(64 * groups);
            queue.submit(|h| {
                let data = h.write(&data);
                h.parallel_for(NdRange::new(data.len(), 64), move |it| {
                    data.set(it.global_id(), 1); // own
                    it.barrier();
                    _ = data.get(it.global_id().saturating_sub(1)); // left
                })
            })
        };
        shift(1)?.wait()?;
        let writer = "work-item 63 of work-group 0 writes at own";
        let reader = "work-item 0 of work-group 1 reads at left";
        assert_reports(shift(2), &[GLOBAL_RACE, writer, reader]);
        Ok(())
    });
}

#[test]
fn a_sub_group_is_ordered_by_its_barrier_and_not_by_a_shuffle() {
    checked(|queue| {
        let exchange = |distance: usize, meet: fn(NdItem<'_>)| {
            queue.submit(|h| {
                let tile = h.local::<u32, _>(64);
                h.parallel_for(NdRange::new(64, 64), move |it| {
                    tile.set(it.local_id(), 1); // offer
                    meet(it);
                    _ = tile.get(it.local_id() ^ distance); // take
                })
            })
        };
        exchange(1, |it| it.sub_group().barrier())?.wait()?;
        exchange(32, |it| _ = it.group().any(true))?.wait()?;
        let reader = "work-item 0 of work-group 0 reads at take";
        let writer = |item| format!("work-item {item} of work-group 0 writes at offer");
        let shuffled = exchange(1, |it| _ = it.sub_group().shuffle(0, 0));
        assert_reports(shuffled, &[LOCAL_RACE, &writer(1), reader]);
        let too_far = exchange(32, |it| it.sub_group().barrier());
        assert_reports(too_far, &[LOCAL_RACE, reader, &writer(32)]);
        Ok(())
    });
}

#[test]
fn logical_items_race_unless_they_share_a_physical_one() {
    checked(|queue| {
        let scan = |distance: usize| {
            queue.submit(|h| {
                h.parallel_for_work_group(2, 8, move |g| {
                    let sums = g.local::<u32, 40>();
                    g.parallel_for_work_item_in(40, |it| sums.set(it.local_id(), 1));
                    let view = sums.view();
                    g.parallel_for_work_item_in(40, |it| {
                        if it.local_id() >= 2 * distance {
                            let before = view.get(it.local_id() - distance); // before
                            sums.set(it.local_id(), before + 1); // own
                        }
                    });
                })
            })
        };
        scan(8)?.wait()?;
        let writer = "work-item 18 of work-group 0 writes at own";
        let reader = "work-item 27 of work-group 0 reads at before";
        let remedy = "The items of one loop run at once: use two item loops, or `atomic` for both.";
        assert_reports(scan(9), &[LOCAL_RACE, writer, reader, remedy]);
        Ok(())
    });
}

#[test]
fn group_scope_races_with_another_groups_items() {
    checked(|queue| {
        let data = Buffer::<u32, _>::zeroed([5, 7]);
        let both = queue.submit(|h| {
            let data = h.write(&data);
            h.parallel_for_work_group([1, 2], [2, 2], move |g| {
                data.set([4, 5], 1); // scope
                g.parallel_for_work_item(|_| {});
                g.parallel_for_work_item_in([5, 7], |it| {
                    data.set(it.local_id(), 2); // item
                });
                g.parallel_for_work_item(|_| {});
            })
        });
        let item = "work-item [4, 5] of work-group [0, 0] writes at item";
        let scope = "group scope of work-group [0, 1] writes at scope";
        assert_reports(both, &[GLOBAL_RACE, item, scope]);
        Ok(())
    });
}

#[test]
fn destructors_may_race_on_while_the_kernel_unwinds() {
    struct Guard<'h>(Write<'h, u32>);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.set(0, 2);
        }
    }
    checked(|queue| {
        let cell = Buffer::<u32>::zeroed(1);
        let guarded = queue.submit(|h| {
            let cell = h.write(&cell);
            h.parallel_for(NdRange::new(4, 4), move |it| {
                let _guard = Guard(cell);
                it.barrier();
                cell.set(0, 1); // set
                it.barrier();
            })
        });
        assert_reports(guarded, &[GLOBAL_RACE, "work-item 0 of work-group 0 writes at set"]);
        Ok(())
    });
}
