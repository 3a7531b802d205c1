//! Kernels whose accesses the compiler unrolls, merges or interleaves, at the edges of what it may assume.

use sycl_tests::prelude::*;

fn scrambled(count: usize) -> Vec<u32> {
    (1..=count as u32).map(|i| i.wrapping_mul(0x9e37_79b9) >> 8).collect()
}

/// Depends on the order of the values.
fn digest(values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(0, |all, value| all.wrapping_mul(31) ^ value)
}

#[test]
fn a_gather_of_any_length_reports_its_first_bad_index() {
    let values = scrambled(50);
    let good: Vec<u32> = (0..22).map(|k| k * 7 % 50).collect();
    on_each_device(|queue| {
        let table = Buffer::from_slice(&values);
        // Item `i` reads the first `ends[i]` indices.
        let gather = |indices: &[u32], ends: Vec<u32>| {
            let (indices, ends) = (Buffer::from_slice(indices), Buffer::from_vec(ends));
            let digests = queue.collect(|h| {
                let (table, indices, ends) = (h.read(&table), h.read(&indices), h.read(&ends));
                h.parallel_map(ends.len(), move |i| {
                    digest((0..ends[i] as usize).map(|k| table[indices[k] as usize]))
                })
            });
            digests?.to_vec()
        };
        let expected =
            (0..=22).map(|end| digest(good[..end].iter().map(|&at| values[at as usize])));
        assert_same(&gather(&good, (0..=22).collect())?, expected);
        for first_bad in [0, 3, 7, 8, 17, 21] {
            let mut indices = good.clone();
            indices[first_bad..].iter_mut().zip(1000..).for_each(|(index, bad)| *index = bad);
            error_of(gather(&indices, vec![22]), ErrorKind::KernelPanic, &[file!(), "1000"]);
        }
        error_of(gather(&good, vec![40]), ErrorKind::KernelPanic, &[file!(), "22"]);
        Ok(())
    });
}

/// Checks that `offsets`, which gives `visit` the places that an item reads around its own, is refused by a buffer that
/// is one element too short, and by no longer one. Its arguments are a radius and a step.
macro_rules! check_reach {
    ($queue:expr, $steps:expr, |$radius:ident, $step:ident, $visit:ident| $offsets:expr) => {{
        const ITEMS: usize = 70;
        fn places(item: usize, $radius: i32, $step: i32, mut read: impl FnMut(usize)) {
            let mut $visit = |offset: i32| read((item as i32 + $radius + offset) as usize);
            $offsets
        }
        for (radius, step) in [1, 8, 13].into_iter().flat_map(|it| $steps.map(|step| (it, step))) {
            let mut read = vec![Vec::new(); ITEMS];
            (0..ITEMS).for_each(|item| places(item, radius, step, |at| read[item].push(at)));
            let values = scrambled(read.concat().into_iter().max().unwrap() + 1);
            let launch = |values: &[u32]| {
                let values = Buffer::from_slice(values);
                let digests = $queue.collect(|h| {
                    let values = h.read(&values);
                    h.parallel_map(ITEMS, move |item| {
                        let mut all = 0;
                        places(item, radius, step, |at| all = digest([all, values[at]]));
                        all
                    })
                });
                digests?.to_vec()
            };
            let expected = read.iter().map(|places| digest(places.iter().map(|&at| values[at])));
            assert_same(&launch(&values)?, expected);
            error_of(launch(&values[1..]), ErrorKind::KernelPanic, &[file!()]);
        }
    }};
}

#[test]
fn a_signed_counter_that_crosses_zero_is_checked_to_its_end() {
    on_each_device(|queue| {
        check_reach!(queue, [0], |radius, _step, visit| {
            let mut offset = -radius;
            while offset <= radius {
                visit(offset);
                offset += 2;
            }
        });
        check_reach!(queue, [-3, 1, 3], |radius, step, visit| {
            let mut offset = -radius / 2;
            while (-radius..=radius).contains(&offset) {
                visit(offset);
                offset += step;
            }
        });
        check_reach!(queue, [1, 5], |radius, step, visit| {
            let (mut counter, mut offset) = (-radius, 0);
            while counter < radius {
                visit(offset);
                (counter, offset) = (counter + 3, offset + step);
            }
        });
        check_reach!(queue, [1, 4], |radius, step, visit| {
            (-radius..=radius).step_by(step as usize).for_each(&mut visit)
        });
        Ok(())
    });
}

#[test]
fn rows_of_any_length_are_read_and_written_at_any_offset() {
    const ROWS: usize = 9;
    let values = scrambled(4 + ROWS * 20);
    on_each_device(|queue| {
        for (offset, width) in [(0, 20), (0, 16), (0, 18), (0, 7), (1, 16), (2, 20), (4, 12)] {
            let (input, output) =
                (Buffer::from_slice(&values), Buffer::filled(offset + 4 * ROWS, 1u32));
            let (from, to) = (input.slice(offset..), output.slice(offset..));
            queue.submit(|h| {
                let (from, to) = (h.read(&from), h.write(&to));
                h.parallel_for(ROWS, move |i| {
                    let all = digest(from.as_slice()[i * width..][..width].iter().copied());
                    (0..4).for_each(|k| to.set(4 * i + k, all >> k));
                })
            })?;
            let rows =
                values[offset..].chunks(width).take(ROWS).map(|row| digest(row.iter().copied()));
            let written = rows.flat_map(|all| (0..4).map(move |k| all >> k));
            assert_holds(&output, vec![1; offset].into_iter().chain(written))?;
        }
        Ok(())
    });
}

#[test]
fn a_struct_that_is_updated_in_place_keeps_the_fields_that_a_path_leaves() {
    type Fields = (u32, [u32; 4], Option<u16>, u8);
    fn update((count, values, last, _): &mut Fields) {
        *count += values[3] & 3;
        if *count % 3 == 0 {
            return;
        }
        values.swap(0, 2);
        *last = (values[1] % 2 == 0).then_some(values[0] as u16);
    }
    let values = scrambled(400);
    let before: Vec<Fields> = values
        .as_chunks()
        .0
        .iter()
        .map(|&it: &[u32; 4]| (it[0] >> 4, it, Some(5), it[1] as u8))
        .collect();
    on_each_device(|queue| {
        for offset in [0, 1] {
            let (buffer, mut expected) = (Buffer::from_slice(&before), before.clone());
            let part = buffer.slice(offset..);
            queue.submit(|h| h.parallel_for_each(&part, |_, it: &mut Fields| update(it)))?;
            expected[offset..].iter_mut().for_each(update);
            assert_holds(&buffer, expected)?;
        }
        Ok(())
    });
}

/// The launch is large enough to be coarsened, and its last groups are partly idle.
#[test]
fn each_item_of_a_large_launch_runs_once() {
    const WIDTH: usize = 301;
    let smooth = |at: &dyn Fn(usize) -> u32, y: usize, x: usize| match x {
        0 => y as u32,
        _ => at(y * WIDTH + x - 1) + at(y * WIDTH + x),
    };
    on_each_device(|queue| {
        let height = (queue.device().max_compute_units() * 20_000).div_ceil(WIDTH) | 1;
        let values = scrambled(height * WIDTH);
        let (input, output) = (Buffer::from_slice(&values), Buffer::filled([height, WIDTH], 1u32));
        let launch = |input: &Buffer<u32>| {
            queue
                .submit(|h| {
                    let (input, output) = (h.read(input), h.write(&output));
                    h.parallel_for(output.extent(), move |[y, x]| {
                        output.update([y, x], |sum| *sum += smooth(&|at| input[at], y, x));
                    })
                })?
                .wait()
        };
        launch(&input)?;
        assert_holds(
            &output,
            (0..values.len()).map(|i| 1 + smooth(&|at| values[at], i / WIDTH, i % WIDTH)),
        )?;
        error_of(launch(&input.slice(1..)), ErrorKind::KernelPanic, &[file!()]);
        Ok(())
    });
}
