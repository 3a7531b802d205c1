//! Launches over a plain range: `parallel_for`, `parallel_for_each` and `parallel_map`.

use sycl_tests::library;
use sycl_tests::prelude::*;

use crate::ids::Id;

fn each_id_once<E: Id>(extents: &[E]) {
    on_each_device(|queue| {
        for &extent in extents {
            let visits = Buffer::<u32, _>::zeroed(extent);
            queue.submit(|h| {
                let visits = h.write(&visits);
                h.parallel_for(extent, move |id| {
                    visits.atomic(id).fetch_add(id.position(extent) as u32 + 1, Ordering::Relaxed);
                })
            })?;
            println!("extent {extent:?}");
            assert_holds(&visits, 1..=extent.product() as u32)?;
        }
        Ok(())
    });
}

#[test]
fn each_id_once_in_one_dimension() {
    each_id_once(&[0, 1, 2, 31, 255, 256, 257, 1000, 65_537, 1_000_003]);
}

#[test]
fn each_id_once_in_two_dimensions() {
    let small = [[0, 0], [0, 5], [5, 0], [1, 1], [16, 16], [17, 33], [101, 3], [3, 1031]];
    each_id_once(&[&small[..], &[[1, 300_007], [300_007, 1], [70_001, 3]]].concat());
}

#[test]
fn each_id_once_in_three_dimensions() {
    let small = [[0, 3, 3], [3, 0, 3], [3, 3, 0], [1, 1, 1], [2, 3, 5], [8, 8, 8], [67, 2, 37]];
    each_id_once(&[&small[..], &[[300_007, 1, 1], [1, 300_007, 1], [1, 1, 300_007]]].concat());
}

/// Counts the ids at a wide stride and those at the end, where there is no room to count them all.
fn sample_of_ids<E: Id>(extents: &[E]) {
    const STRIDE: usize = 1 << 22;
    const TAIL: usize = 300;
    on_each_device(|queue| {
        for &extent in extents {
            let len = extent.product();
            let (strided, tail) =
                (Buffer::<u32>::zeroed(len.div_ceil(STRIDE)), Buffer::<u32>::zeroed(TAIL));
            queue.submit(|h| {
                let (strided, tail) = (h.write(&strided), h.write(&tail));
                h.parallel_for(extent, move |id| {
                    let i = id.position(extent);
                    if i % STRIDE == 0 {
                        strided.atomic(i / STRIDE).fetch_add(1, Ordering::Relaxed);
                    }
                    if i >= len - TAIL {
                        tail.atomic(len - 1 - i).fetch_add(1, Ordering::Relaxed);
                    }
                })
            })?;
            assert_holds(&strided, vec![1; strided.len()])?;
            assert_holds(&tail, [1; TAIL])?;
        }
        Ok(())
    });
}

#[test]
fn more_groups_than_one_dispatch_holds() {
    sample_of_ids(&[65_536 * 256 + 1001]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "takes minutes on the host without optimisation")]
fn ranges_beyond_32_bits() {
    sample_of_ids(&[(1 << 31) + 77, (1 << 32) + 77]);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Dead,
    Alive { age: u16 },
}

fn for_each_and_map<E: Id>(extents: &[E]) {
    on_each_device(|queue| {
        for &extent in extents {
            let cell = |i| if i % 3 == 0 { Cell::Dead } else { Cell::Alive { age: i as u16 } };
            let cells =
                queue.collect(|h| h.parallel_map(extent, move |id| cell(id.position(extent))))?;
            assert_eq!(cells.extent(), extent);
            assert_holds(&cells, (0..extent.product()).map(cell))?;

            let history = Buffer::filled(extent, (false, extent));
            queue.submit(|h| {
                h.parallel_for_each((&cells, &history), |id, (cell, history)| {
                    *history = (*cell != Cell::Dead, id);
                    *cell = match *cell {
                        Cell::Dead => Cell::Alive { age: 0 },
                        Cell::Alive { age } => Cell::Alive { age: age + 1 },
                    };
                })
            })?;
            let age = |i| Cell::Alive { age: if i % 3 == 0 { 0 } else { i as u16 + 1 } };
            assert_holds(&cells, (0..extent.product()).map(age))?;
            assert_holds(&history, extent.ids().enumerate().map(|(i, id)| (i % 3 != 0, id)))?;
        }
        Ok(())
    });
}

#[test]
fn for_each_and_map_take_any_element_in_each_dimension() {
    for_each_and_map(&[0, 1, 1009]);
    for_each_and_map(&[[0, 4], [19, 23]]);
    for_each_and_map(&[[5, 3, 11]]);
}

#[test]
fn for_each_beside_accessors_of_other_buffers() {
    on_each_device(|queue| {
        let limits = Buffer::from_vec((0..500u32).map(|i| i * 7 % 500).collect());
        let (flags, count) = (Buffer::filled(500, true), Buffer::<u32>::zeroed(1));
        queue.submit(|h| {
            let (limits, count) = (h.read(&limits), h.write(&count));
            h.parallel_for_each(&flags, move |i, flag: &mut bool| {
                if limits[i] < 123 {
                    *flag = !*flag;
                    count.atomic(0).fetch_add(1, Ordering::Relaxed);
                }
            })
        })?;
        assert_holds(&flags, (0..500).map(|i| i * 7 % 500 >= 123))?;
        assert_holds(&count, [123])
    });
}

#[test]
fn closures_with_the_same_code_stay_apart() {
    fn scaled<const FACTOR: u32>(queue: &Queue, input: &Buffer<u32>) -> sycl::Result<Buffer<u32>> {
        library::map(queue, input, |x| x * FACTOR)
    }
    on_each_device(|queue| {
        let input = Buffer::from_slice(&[1, 2]);
        assert_holds(&scaled::<2>(queue, &input)?, [2, 4])?;
        assert_holds(&scaled::<3>(queue, &input)?, [3, 6])?;
        assert_holds(&library::map(queue, &input, |x| x * 2)?, [2, 4])
    });
}

#[test]
fn captures_of_every_size_arrive() {
    on_each_device(|queue| {
        let (byte, flag, short, letter, wide) =
            (0xfeu8, true, -2i16, 'é', 0x0123_4567_89ab_cdefu64);
        let (float, option, nothing) = (-1.5f32, Some(7u8), ());
        let captured = (byte, flag, short, letter, wide, float, option, nothing);
        let copies = queue.collect(|h| {
            h.parallel_map(3, move |_| (byte, flag, short, letter, wide, float, option, nothing))
        })?;
        assert_holds(&copies, [captured; 3])
    });
}

#[test]
fn captures_larger_than_any_parameter_block() {
    on_each_device(|queue| {
        let mut results = Vec::new();
        for round in 0..20 {
            let table: [u64; 700] = std::array::from_fn(|i| (i * i + round) as u64);
            let indexed = queue.collect(|h| h.parallel_map(700, move |i| table[699 - i]))?;
            let few: [u64; 70] = std::array::from_fn(|i| (i + round) as u64);
            let summed = queue.collect(|h| h.parallel_map(1, move |_| few.iter().sum::<u64>()))?;
            results.push((table, indexed, few, summed));
        }
        for (table, indexed, few, summed) in results {
            assert_holds(&indexed, table.into_iter().rev())?;
            assert_holds(&summed, [few.iter().sum()])?;
        }
        Ok(())
    });
}
