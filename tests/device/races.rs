//! A load that races, or that reads work-group memory which nothing wrote, gives one value.

use sycl_abi::table::ImageFormat;
use sycl_tests::images::{own_images_of, spirv_instructions};
use sycl_tests::prelude::*;

#[test]
fn checks_of_unwritten_work_group_memory_hold() {
    on_each_device(|queue| {
        let (table, found) = (Buffer::filled(3, 5u32), Buffer::<[u32; 4]>::zeroed(16));
        let launch = |overruns: bool| {
            queue.submit(|h| {
                let (table, found) = (h.read(&table), h.write(&found));
                let (indices, rows) = (h.local::<u32, _>(16), h.local::<[u8; 12], _>(16));
                h.parallel_for(NdRange::new(16, 16), move |it| {
                    let id = it.local_id();
                    let look_up = |at: usize| table.as_slice().get(at).copied().unwrap_or(5);
                    let (at, row, other) = (indices.get(id), rows.get(id), indices.get(15 - id));
                    let far = if overruns { 16 * (at as usize | 1) } else { 0 };
                    let results =
                        [look_up(at as usize), look_up(row[id % 12].into()), other, !other];
                    found.set(id + far, results); // fails: overrun
                })
            })
        };
        launch(false)?.wait()?;
        let found: Vec<_> = found.to_vec()?.into_iter().map(|[a, b, c, d]| [a, b, c ^ d]).collect();
        assert_same(&found, [[5, 5, u32::MAX]; 16]);
        panic_of(launch(true), &[marked!("overrun"), "out of bounds"]);
        Ok(())
    });
}

#[test]
fn checks_of_an_unwritten_local_array_hold() {
    on_each_device(|queue| {
        let found = Buffer::<u32>::zeroed(8);
        queue.submit(|h| {
            let found = h.write(&found);
            h.parallel_for_work_group(1, 8, move |g| {
                let unwritten = g.local::<u64, 8>();
                g.parallel_for_work_item(|it| {
                    let slot = (unwritten.get(it.local_id()) % 3) as usize;
                    let mut counts = [0; 3];
                    counts[slot] += 1;
                    found.set(it.local_id(), counts.iter().sum());
                });
            })
        })?;
        assert_holds(&found, [1; 8])
    });
}

#[test]
fn the_value_that_is_checked_is_the_one_that_is_used() {
    on_each_device(|queue| {
        let (cells, table) = (Buffer::<[u32; 6]>::zeroed(1), Buffer::filled(2, 1u32));
        let sums = queue.collect(|h| {
            let (cells, table) = (h.write(&cells), h.read(&table));
            h.parallel_map(4096, move |i| {
                let turn = |turn: usize| {
                    cells.set(0, [((i + turn) % 2) as u32 * u32::MAX; 6]);
                    let row = cells.get(0);
                    let copy = row;
                    let at = row[turn % 6] as usize;
                    u32::from(row == copy) * if at < table.len() { table[at] } else { 1 }
                };
                (0..64).map(turn).sum::<u32>()
            })
        })?;
        assert_holds(&sums, [64; 4096])
    });
}

/// No run can show that a driver is not free to repeat a load, so this reads the images.
#[test]
fn only_a_racing_load_that_decides_is_protected() -> sycl::Result<()> {
    fn decides(queue: &Queue, cells: &Buffer<u32>) -> sycl::Result<Event> {
        queue.submit(|h| {
            let cells = h.write(cells);
            h.parallel_for(1, move |i| cells.set(cells.get(i) as usize, 1))
        })
    }
    fn computes(queue: &Queue, cells: &Buffer<u32>) -> sycl::Result<Event> {
        queue.submit(|h| {
            let cells = h.write(cells);
            h.parallel_for(1, move |i| cells.set(i, cells.get(i) ^ 2))
        })
    }
    fn owns(queue: &Queue, cells: &Buffer<u32>) -> sycl::Result<Event> {
        queue.submit(|h| h.parallel_for_each(cells, |_, cell| *cell = 12 / *cell))
    }
    let (queue, cells) = (Queue::new()?, Buffer::zeroed(1));
    for launch in [decides, computes, owns] {
        launch(&queue, &cells)?;
    }
    assert_holds(&cells, [4])?;

    const LOAD: u16 = 61;
    const VOLATILE: u32 = 1;
    for (kernel, expected) in [("decides", true), ("computes", false), ("owns", false)] {
        for image in own_images_of(&format!("::{kernel}::")) {
            let is_protected = match image.format {
                ImageFormat::Cpu(_) => continue,
                ImageFormat::Ptx => {
                    String::from_utf8_lossy(&image.code).contains("ld.relaxed.cta.global")
                }
                ImageFormat::SpirvVulkan | ImageFormat::SpirvKernel => {
                    spirv_instructions(&image.code).any(|(opcode, operands)| {
                        opcode == LOAD && operands.get(3).is_some_and(|flags| flags & VOLATILE != 0)
                    })
                }
            };
            assert_eq!(is_protected, expected, "{kernel} for {}", image.format);
        }
    }
    Ok(())
}
