//! Bounds checks at their very edge.
//!
//! A launch runs without its checks where the host can prove that none would fail. So each kernel here
//! is launched with just enough memory, which must work, and with one element less, which must not.

use std::cell::Cell;
use std::ops::Index;

use sycl_tests::prelude::*;

use crate::ids::Id;

const LONGEST: usize = 4096;

/// Stands in for the accessor on the host, and notes the highest index.
struct Reach<'a> {
    values: &'a [u32],
    highest: Cell<Option<usize>>,
}

impl Index<usize> for Reach<'_> {
    type Output = u32;
    fn index(&self, index: usize) -> &u32 {
        self.highest.set(self.highest.get().max(Some(index)));
        self.values.get(index).unwrap_or(&0)
    }
}

/// For each number of items and parameter, finds on the host how much `a` must hold.
fn check_reads(
    cases: &[(usize, usize)],
    on_host: impl Fn(usize, usize, &Reach<'_>) -> u32,
    kernel: impl Fn(usize, usize, Read<'_, u32>) -> u32 + Copy + Send + Sync + 'static,
) {
    let values: Vec<u32> = (0..LONGEST as u32).map(|i| i * 37 % 1009).collect();
    on_each_device(|queue| {
        for &(items, parameter) in cases {
            let with_length = |len: usize| {
                let input = Buffer::from_slice(&values[..len]);
                let output = queue.collect(|h| {
                    let input = h.read(&input);
                    h.parallel_map(items, move |i| kernel(i, parameter, input))
                });
                output?.to_vec()
            };
            let reach = Reach { values: &values, highest: Cell::new(None) };
            let expected: Vec<_> = (0..items).map(|i| on_host(i, parameter, &reach)).collect();
            println!("{items} items with {parameter} reach {:?}", reach.highest.get());
            match reach.highest.get() {
                None => assert_same(&with_length(0)?, expected),
                Some(highest @ ..LONGEST) => {
                    assert_same(&with_length(highest + 1)?, expected);
                    let parts = [file!(), &highest.to_string()];
                    error_of(with_length(highest), ErrorKind::KernelPanic, &parts);
                }
                Some(_) => _ = error_of(with_length(LONGEST), ErrorKind::KernelPanic, &[file!()]),
            }
        }
        Ok(())
    });
}

macro_rules! reads {
    ($($name:ident: $cases:expr, |$i:ident, $p:ident, $a:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            check_reads(&$cases, |$i, $p, $a| $body, |$i, $p, $a| $body);
        }
    )*};
}

const MINUS_ONE: usize = usize::MAX;

reads! {
    offset: [(1, 0), (256, 0), (257, 3), (1, MINUS_ONE), (9, MINUS_ONE), (5, 1 << 32)],
        |i, p, a| a[i.wrapping_add(p)];
    stride: [(100, 0), (100, 7), (2, 1 << 32), (3, 1 << 63), (5, 1 << 62), (2, MINUS_ONE)],
        |i, p, a| a[i.wrapping_mul(p)];
    reversed: [(300, 299), (300, 298), (1, 0), (2, 0)],
        |i, p, a| a[p.wrapping_sub(i)];
    guarded_below: [(300, 0), (300, 1), (300, 2), (1, 1)],
        |i, p, a| if i >= p { a[i.wrapping_sub(1)] } else { 0 };
    guarded_above: [(300, 0), (300, 1), (300, 200), (300, 300), (300, 301)],
        |i, p, a| if i < p { a[i] } else { 0 };
    guarded_inclusively: [(300, 0), (300, 200), (300, 299), (300, MINUS_ONE)],
        |i, p, a| if i > p { 0 } else { a[i + 1] };
    all_but_one: [(10, 9), (10, 8), (10, 0), (1, 0)],
        |i, p, a| if i != p { a[i] } else { 0 };
    either_condition: [(50, 10), (50, 0), (40, 10), (41, 10)],
        |i, p, a| if i < p || i == 40 { a[i] } else { 0 };
    clamped_stencil: [(100, 0), (100, 50), (100, 100), (100, 101)],
        |i, p, a| a[i.saturating_sub(1).min(p)] + a[(i + 1).min(p)];
    quotient_and_remainder: [(100, 1), (100, 7), (100, 99), (100, 100), (100, 101), (64, 8)],
        |i, p, a| a[i / p] + a[i % p];
    bits: [(8, 0), (9, 7), (16, 5), (33, 31), (100, 256)],
        |i, p, a| a[i ^ p] + a[(i | 1) & p] + a[(i << 2 | 3) >> (p % 5)];
    narrow_wrapping: [(10, 240), (10, 246), (10, 247), (300, 0), (1, 256)],
        |i, p, a| a[usize::from((i as u8).wrapping_add(p as u8))];
    signed_offset: [(10, 0), (10, 5), (10, 0xffff_ffff), (1, 0x8000_0000), (10, (1 << 32) + 2)],
        |i, p, a| a[(i as i32).wrapping_add(p as i32) as usize];
    signed_comparison: [(10, 0), (10, 1), (10, 20)],
        |i, p, a| { let j = i as isize - p as isize; if j < 5 { a[j as usize] } else { 0 } };
    counted_loop: [(10, 0), (10, 1), (10, 33)],
        |i, p, a| (0..p).map(|k| a[i * p + k]).sum();
    inclusive_loop: [(10, 0), (10, 1), (10, 33)],
        |i, p, a| (0..=p).map(|k| a[i + k]).sum();
    loop_with_a_stride: [(7, 0), (7, 100), (7, 105), (1, 99), (3, 100)],
        |i, p, a| (i..p).step_by(7).map(|k| a[k]).sum();
    loop_with_a_captured_stride: [(7, 1), (7, 3), (70, 32), (3, 200), (3, MINUS_ONE)],
        |i, p, a| (i..100).step_by(p).map(|k| a[k]).sum();
    signed_inclusive_loop: [(10, 0), (10, 1), (10, 9)],
        |i, p, a| (-(p as i32)..=p as i32).map(|d| i as i32 + d).map(|j| if j >= 0 { a[j as usize] } else { 1 }).sum();
    inclusive_loop_to_the_greatest: [(3, 250), (3, 255), (1, 0)],
        |i, p, a| { let mut sum = 0; for k in p as u8..=u8::MAX { sum += a[i + usize::from(k)]; } sum };
    torus: [(10, 10), (10, 3), (3, 10), (1, 1)],
        |i, p, a| { let mut sum = 0; for d in -2..=2 { sum += a[(i as isize + d).rem_euclid(p as isize) as usize]; } sum };
    rounded_down: [(100, 1), (100, 7), (98, 7), (99, 7)],
        |i, p, a| a[i - i % p];
    descending_loop: [(5, 0), (5, 1), (5, 40)],
        |i, p, a| (i..p).rev().map(|k| a[k]).sum();
    loop_tested_at_its_end: [(4, 0), (4, 9), (4, 10), (1, 10)],
        |i, p, a| {
            let (mut k, mut sum) = (i, 0);
            loop {
                sum += a[k];
                k += 3;
                if k > p { break sum }
            }
        };
    counter_after_its_loop: [(4, 0), (4, 9), (1, 10), (1, 11)],
        |i, p, a| { let mut k = i; while k < p { k += 5 } a[k] };
    doubling_loop: [(9, 1), (9, 64), (9, 65)],
        |i, p, a| {
            let (mut step, mut sum) = (1, 0);
            while step < p { sum += a[i + step]; step *= 2 }
            sum
        };
    counter_that_wraps_past_its_limit: [(1, 250), (1, 253), (1, 255)],
        |i, p, a| {
            let (mut k, mut sum) = (i as u8 + 200, 0);
            for _ in 0..20 {
                if usize::from(k) >= p { break }
                sum += a[usize::from(k).wrapping_sub(200)];
                k = k.wrapping_add(10);
            }
            sum
        };
    second_counter: [(3, 0), (3, 1), (3, 12)],
        |i, p, a| { let mut at = i; (0..p).map(|k| { at += k; a[at] }).sum() };
    triangular_loops: [(1, 3), (6, 3), (6, 0)],
        |i, p, a| (0..i).map(|r| (0..=r).map(|c| a[r * p + c]).sum::<u32>()).sum();
    index_from_memory: [(3, 0), (28, 0), (200, 5)],
        |i, p, a| a[a[i] as usize + p];
}

/// `launch(0)` must succeed, and `launch(1)` up to `launch(ways)` must each fail at `line`.
#[track_caller]
fn off_by_one(
    ways: usize,
    line: &str,
    launch: impl Fn(usize) -> sycl::Result<Event>,
) -> sycl::Result<()> {
    for way in 1..=ways {
        launch(0)?.wait()?;
        panic_of(launch(way), &[line]);
    }
    Ok(())
}

/// `extent`, less one in the dimension that `way` counts from the fastest.
fn shrunk<E: Id>(extent: E, way: usize) -> E {
    let [z, y, x] = extent.padded(1);
    E::unpadded([z - usize::from(way == 3), y - usize::from(way == 2), x - usize::from(way == 1)])
}

fn each_dimension<E: Id>(dimensions: usize, extent: E) {
    on_each_device(|queue| {
        for (method, mark) in ["index", "get", "set", "update", "atomic"].into_iter().enumerate() {
            off_by_one(dimensions, marked!(mark), |way| {
                let [a, b] = [(); 2].map(|()| Buffer::<u32, _>::zeroed(shrunk(extent, way)));
                queue.submit(|h| {
                    let (a, b) = (h.read(&a), h.write(&b));
                    h.parallel_for(extent, move |id| match method {
                        0 => _ = a[id],                                        // fails: index
                        1 => _ = b.get(id),                                    // fails: get
                        2 => b.set(id, 1),                                     // fails: set
                        3 => b.update(id, |x| *x += 1),                        // fails: update
                        _ => _ = b.atomic(id).fetch_add(1, Ordering::Relaxed), // fails: atomic
                    })
                })
            })?;
        }
        Ok(())
    });
}

#[test]
fn each_method_checks_each_dimension() {
    each_dimension(1, 257);
    each_dimension(2, [9, 33]);
    each_dimension(3, [3, 4, 5]);
}

#[test]
fn a_column_past_the_end_of_its_row_is_not_the_next_row() {
    on_each_device(|queue| {
        let matrix = Buffer::<u32, _>::zeroed([10, 20]);
        let error = queue.submit(|h| {
            let (matrix, column) = (h.write(&matrix), 20);
            h.parallel_for(1, move |row| matrix.set([row + 3, column], 1))
        });
        panic_of(error, &["the extent is 20 but the index is 20 in dimension 1"]);
        Ok(())
    });
}

#[test]
fn ids_of_an_nd_range_at_the_edge_of_buffers_and_local_memory() {
    on_each_device(|queue| {
        let (global, size) = ([12, 40], [4, 8]);
        for (short, mark) in ["tile", "global", "group"].into_iter().enumerate() {
            off_by_one(2, marked!(mark), |way| {
                let fit = |index, extent| shrunk(extent, if index == short { way } else { 0 });
                let items = Buffer::<u32, _>::zeroed(fit(1, global));
                let groups = Buffer::<u32, _>::zeroed(fit(2, [3, 5]));
                queue.submit(|h| {
                    let (items, groups) = (h.write(&items), h.write(&groups));
                    let tile = h.local::<u32, _>(fit(0, [4, 9]));
                    h.parallel_for(NdRange::new(global, size), move |it| {
                        let [r, c] = it.local_id();
                        tile.set([r, c + 1], 1); // fails: tile
                        it.barrier();
                        items.set(it.global_id(), 1); // fails: global
                        groups.atomic(it.group_id()).store(1, Ordering::Relaxed); // fails: group
                    })
                })
            })?;
        }
        Ok(())
    });
}

#[test]
fn a_tiled_loop_that_runs_one_column_over() {
    on_each_device(|queue| {
        off_by_one(2, marked!("tiled"), |way| {
            let (input, tiles) = (Buffer::<f32, _>::zeroed(shrunk([16, 24], way)), 3);
            queue.submit(|h| {
                let (input, tile) = (h.read(&input), h.local::<f32, _>([8, 8]));
                h.parallel_for(NdRange::new([16, 8], [8, 8]), move |it| {
                    let ([row, _], [r, c]) = (it.global_id(), it.local_id());
                    for t in 0..tiles {
                        tile.set([r, c], input[[row, t * 8 + c]]); // fails: tiled
                        it.barrier();
                    }
                })
            })
        })
    });
}

#[test]
fn a_logical_range_one_past_a_group_s_array() {
    on_each_device(|queue| {
        for size in [16, 40, 41, 64] {
            off_by_one(1, marked!("logical"), |extra| {
                queue.submit(|h| {
                    h.parallel_for_work_group(3, size, move |g| {
                        let tile = g.local::<u32, 40>();
                        g.parallel_for_work_item_in(38 + extra + g.group_id(), |it| {
                            tile.set(it.local_id(), 1); // fails: logical
                        });
                    })
                })
            })?;
        }
        Ok(())
    });
}

#[test]
fn slices_of_a_buffer() {
    on_each_device(|queue| {
        off_by_one(1, marked!("window"), |way| {
            let (input, sums) = (Buffer::filled(104 - way, 1u32), Buffer::<u32>::zeroed(100));
            queue.submit(|h| {
                let (input, sums, width) = (h.read(&input), h.write(&sums), 5);
                h.parallel_for(100, move |i| {
                    sums.set(i, input.as_slice()[i..i + width].iter().sum()); // fails: window
                })
            })
        })
    });
}

#[test]
fn an_index_that_another_item_is_changing_stays_checked() {
    on_each_device(|queue| {
        let (index, target) = (Buffer::<usize>::zeroed(1), Buffer::<u32>::zeroed(4));
        let racing = queue.submit(|h| {
            let (index, target) = (h.write(&index), h.write(&target));
            h.parallel_for(100_000, move |i| {
                index.set(0, if i % 2 == 0 { 3 } else { 1 << 40 });
                let at = index.get(0);
                if at < target.len() {
                    target.set(at, 1);
                }
                target.set(3, 1);
            })
        });
        if sycl_tests::checker::is_on() {
            panic_of(racing, &["data race"]);
            return Ok(());
        }
        racing?;
        assert_holds(&target, [0, 0, 0, 1])
    });
}

/// A driver may think a load harmless because all items make the same.
#[test]
fn a_wild_index_that_all_items_share_is_not_followed() {
    on_each_device(|queue| {
        let (values, wild) = (Buffer::from_slice(&[5u32]), 1usize << 44);
        let found = queue.collect(|h| {
            let values = h.read(&values);
            h.parallel_map(9, move |_| values.as_slice().get(wild).copied().unwrap_or(7))
        })?;
        assert_holds(&found, [7; 9])
    });
}

#[test]
fn an_index_that_only_the_way_to_a_panic_uses() {
    on_each_device(|queue| {
        let output = Buffer::<u32>::zeroed(8);
        let run = |[far, near]: [usize; 2]| {
            let event = queue.submit(|h| {
                let output = h.write(&output);
                h.parallel_for(8, move |i| {
                    let limit = match i {
                        _ if i >= far => i.wrapping_add(7),
                        _ if i >= near => i.wrapping_add(1),
                        _ => return,
                    };
                    if i < limit {
                        output.set(i, 1);
                    }
                    panic!("beyond a limit"); // fails: limit
                })
            });
            event?.wait()
        };
        run([8, 8])?;
        error_of(run([8, 7]), ErrorKind::KernelPanic, &[marked!("limit")]);
        Ok(())
    });
}
