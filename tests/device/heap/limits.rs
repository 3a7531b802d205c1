//! How much a heap holds, and what happens beyond that.

use sycl::BackendKind;
use sycl_tests::library;
use sycl_tests::prelude::*;

use super::{digest, numbers};

struct Node {
    value: u64,
    next: Option<Box<Node>>,
}

#[test]
fn an_item_holds_8_kib_in_any_shape_one_after_another() {
    agrees_with_host([8192, 8191, 100], |bytes: u32| {
        let mut triples = Vec::new();
        numbers(1, bytes / 12).for_each(|value| triples.push([value, 1, 2]));
        let first = digest(triples.into_iter().flatten());

        let (mut even, mut odd) = (Vec::new(), Vec::new());
        numbers(2, bytes / 8).for_each(|value| [&mut even, &mut odd].map(|it| it.push(value))[0]);
        let second = digest(even) ^ digest(odd).rotate_left(9);

        let link = |next, value: u32| Some(Box::new(Node { value: value.into(), next }));
        let list = numbers(3, bytes / 16).fold(None, link);
        let nodes = std::iter::successors(list.as_deref(), |node| node.next.as_deref());
        (first, second, digest(nodes.map(|node| node.value)))
    });
}

#[test]
fn a_million_items_each_build_a_vector() {
    on_each_device(|queue| {
        let sum = |i: usize| (0..i % 7).map(|k| i + k).collect::<Vec<_>>().iter().rev().sum();
        let sums = queue.collect(|h| h.parallel_map(1 << 20, sum))?;
        assert_holds::<usize, _>(&sums, (0..1 << 20).map(sum))
    });
}

#[test]
fn running_out_names_the_line_the_size_and_the_cure() {
    let build = |[zeros, first, second]: [usize; 3]| {
        let zeros = vec![0u8; zeros]; // fails: zeros
        let first = format!("{:1$}", "a", first); // fails: first
        let second = format!("{:1$}", "b", second); // fails: second
        digest(zeros) ^ digest(first.bytes().chain(second.bytes()))
    };
    on_each_device(|queue| {
        let run = |sizes| library::map(queue, &Buffer::from_slice(&[[1; 3], sizes]), build);
        if queue.device().backend() != BackendKind::Host {
            let cure = "heap of 16384 bytes; to make it larger, call `sycl::heap_size::<N>()`";
            for (sizes, line, size) in [
                ([1 << 32, 1, 1], marked!("zeros"), "of 4294967296 bytes failed"),
                ([1, 20_000, 1], marked!("first"), "of 16384 bytes failed"),
                ([1, 5000, 9000], marked!("second"), "of 8192 bytes failed"),
            ] {
                error_of(run(sizes)?.to_vec(), ErrorKind::KernelPanic, &[line, size, cure]);
            }
        }
        assert_holds(&run([9, 99, 999])?, [[1; 3], [9, 99, 999]].map(build))
    });
}

#[test]
fn a_larger_heap_holds_more_and_a_refusal_can_be_handled() {
    on_each_device(|queue| {
        let found = library::map(queue, &Buffer::from_slice(&[9000, 10_000, 10_001]), |count| {
            sycl::heap_size::<40_000>();
            let mut values = vec![count];
            let has_room = values.try_reserve_exact(count as usize - 1).is_ok();
            values.extend((1..count).take_while(|_| has_room));
            values.iter().sum::<u32>()
        })?;
        let last = if queue.device().backend() == BackendKind::Host { 50_015_001 } else { 10_001 };
        assert_holds(&found, [40_504_500, 50_005_000, last])
    });
}

#[test]
fn a_host_pointer_on_the_heap_can_be_copied_but_not_followed() {
    static LIMIT: u32 = 5;
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Operand {
        Number(u64),
        Named(&'static u32),
        Pair(u32, u32),
    }
    on_each_device(|queue| {
        let run = |(operand, followed): (Operand, usize)| {
            library::map(
                queue,
                &Buffer::from_slice(&[(operand, followed)]),
                |(given, followed)| {
                    let mut operands = vec![given, Operand::Named(&LIMIT)];
                    let between = vec![0u8; followed + 1];
                    operands.extend((0..9).map(Operand::Number));
                    let value = match operands[followed] {
                        Operand::Number(number) => number,
                        Operand::Pair(a, b) => u64::from(a + b),
                        Operand::Named(name) => u64::from(*name), // fails: host pointer
                    };
                    (operands[followed / 20], value + u64::from(between[followed]))
                },
            )?
            .to_vec()
        };
        let host = Operand::Named(Box::leak(Box::new(8)));
        assert_eq!([run((host, 1))?, run((host, 5))?], [[(host, 5)], [(host, 3)]]);
        assert_eq!(run((Operand::Pair(4, 5), 0))?, [(Operand::Pair(4, 5), 9)]);
        if queue.device().backend() != BackendKind::Host {
            let parts = ["points into the host's memory", marked!("host pointer")];
            error_of(run((host, 0)), ErrorKind::KernelPanic, &parts);
        }
        Ok(())
    });
}
