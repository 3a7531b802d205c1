//! Layout, single bytes, and references into any kind of memory.

use sycl::bytemuck;
use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn adjacent_items_store_single_bytes() {
    on_each_device(|queue| {
        let (bytes, shorts) = (Buffer::filled(1001, 0xeeu8), Buffer::filled(1001, 0xeeeeu16));
        let copied = Buffer::<u8>::zeroed(1001);
        queue.submit(|h| {
            let (bytes, shorts, copied) = (h.write(&bytes), h.write(&shorts), h.write(&copied));
            let tile = h.local::<u8, _>(77);
            h.parallel_for(NdRange::new(1001, 77), move |it| {
                let (i, id) = (it.local_id(), it.global_id());
                tile.set(i, 0xee);
                it.barrier();
                if id % 3 != 0 {
                    bytes.set(id, id as u8);
                    shorts.set(id, id as u16);
                    tile.set(i, id as u8);
                }
                it.barrier();
                copied.set(id - i + 76 - i, tile.get(76 - i));
            })
        })?;
        let expected = (0..1001).map(|id| if id % 3 == 0 { 0xeeee } else { id });
        assert_holds(&bytes, expected.clone().map(|x| x as u8))?;
        assert_holds(&copied, expected.clone().map(|x| x as u8))?;
        assert_holds(&shorts, expected)
    });
}

#[test]
fn words_go_to_and_from_bytes_at_odd_offsets() {
    on_each_device(|queue| {
        let source: Vec<u8> = (0..=255).collect();
        let (input, output) = (Buffer::from_slice(&source), Buffer::filled(250, 0xeeu8));
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            h.parallel_for(50, move |i| {
                let word =
                    u32::from_be_bytes(*input.as_slice()[5 * i + 1..].first_chunk().unwrap());
                for (k, byte) in word.to_le_bytes().into_iter().enumerate() {
                    output.set(5 * i + 1 + k, byte);
                }
            })
        })?;
        assert_holds(&output, source[..250].chunks(5).flat_map(|c| [0xee, c[4], c[3], c[2], c[1]]))
    });
}

#[test]
fn a_packed_struct_captured_and_in_every_kind_of_memory() {
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[bytemuck(crate = "sycl::bytemuck")]
    #[repr(C, packed)]
    struct Packed(u8, u32);

    let make = |i: u32| Packed(i as u8, i.wrapping_mul(0x0101_0203));
    on_each_device(|queue| {
        let (input, output) = (Buffer::from_vec((0..99).map(make).collect()), Buffer::zeroed(99));
        let offset = Packed(3, 0x1000_0001);
        queue.submit(|h| {
            let (input, output) = (h.read(&input), h.write(&output));
            let tile = h.local::<Packed, _>(33);
            h.parallel_for(NdRange::new(99, 33), move |it| {
                tile.set(it.local_id(), input[it.global_id()]);
                it.barrier();
                tile.update(32 - it.local_id(), |p| *p = Packed(p.0 + offset.0, p.1 ^ offset.1));
                it.barrier();
                output.set(it.global_id(), tile.get(it.local_id()));
            })
        })?;
        assert_holds(&output, (0..99).map(make).map(|p| Packed(p.0 + 3, p.1 ^ 0x1000_0001)))
    });
}

#[test]
fn a_struct_read_as_an_array_by_union_and_by_cast() {
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[bytemuck(crate = "sycl::bytemuck")]
    #[repr(C)]
    struct Five(f32, f32, f32, f32, f32);
    union Both {
        five: Five,
        array: [f32; 5],
    }
    let inputs = (0..20).map(|i| (Five(0.5, -1.0, i as f32, 1e9, -0.0), i));
    agrees_with_host(inputs, |(five, i): (Five, usize)| {
        let mut both = Both { five };
        // SAFETY: both fields are five floats.
        let five = unsafe {
            both.array[i % 5] *= 2.0;
            both.five
        };
        let mut bytes: [u8; 20] = bytemuck::cast(five);
        bytes[i] ^= 1;
        (bytemuck::cast::<_, [u32; 5]>(bytes), bytemuck::cast_ref::<_, [u16; 10]>(&five)[i / 2])
    });
}

#[test]
fn a_reader_is_given_a_table_a_buffer_a_capture_or_a_variable() {
    static TABLE: [u32; 4] = [100, 200, 300, 400];
    #[inline(never)]
    fn read(values: &[u32], i: usize) -> u32 {
        values[i % values.len()] + values.iter().sum::<u32>()
    }
    fn choose(buffer: &[u32], captured: &[u32], i: usize) -> u32 {
        let own = [i as u32, 1, 2];
        let chosen = match i % 4 {
            0 => &TABLE,
            1 => buffer,
            2 => captured,
            _ => &own[..],
        };
        read(chosen, i / 4)
    }
    on_each_device(|queue| {
        let (values, captured) = ([5, 6, 7, 8, 9], [70, 80]);
        let input = Buffer::from_slice(&values);
        let found = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(64, move |i| choose(input.as_slice(), &captured, i))
        })?;
        assert_holds(&found, (0..64).map(|i| choose(&values, &captured, i)))
    });
}

#[test]
fn a_reference_to_an_element_of_a_table_or_of_a_buffer() {
    static TABLE: [u64; 3] = [11, 22, 33];
    on_each_device(|queue| {
        let input = Buffer::from_slice(&[0u64, 1, 2, 3, 4, 5]);
        let found = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(6, move |i| {
                let chosen = if input[i] % 2 == 0 { &TABLE[i / 2] } else { &input[i - 1] };
                *chosen
            })
        })?;
        assert_holds(&found, [11, 0, 22, 2, 33, 4])
    });
}

#[test]
fn mutable_references_kept_in_an_array() {
    agrees_with_host(random_words(50), |word| {
        let (mut a, mut b, mut rest) = (1u16, 2u16, [3u16, 4, 5]);
        let mut targets = [&mut a, &mut b, &mut rest[word as usize % 3]];
        for shift in (0..40).step_by(4) {
            let index = (word >> shift) as usize % 3;
            *targets[index] += shift;
            targets.swap(0, index);
        }
        (a, b, rest)
    });
}

#[test]
fn a_large_table_indexed_at_run_time() {
    // Not a `static`: a `const` is the case that invites a copy.
    const TABLE: [u32; 4096] = {
        let (mut table, mut i) = ([0; 4096], 0);
        while i < 4096 {
            table[i] = (i as u32).wrapping_mul(0x9e37_79b9);
            i += 1;
        }
        table
    };
    on_each_device(|queue| {
        let found = queue.collect(|h| h.parallel_map(5000, |i| TABLE[i * 7 % 4096]))?;
        assert_holds(&found, (0..5000u32).map(|i| (i * 7 % 4096).wrapping_mul(0x9e37_79b9)))
    });
}

#[test]
fn statics_that_point_to_each_other() {
    struct Node(u8, &'static [u16], Option<&'static Node>);
    static LAST: Node = Node(3, &[], Some(&FIRST));
    static MIDDLE: Node = Node(2, &[20, 21, 22], Some(&LAST));
    static FIRST: Node = Node(1, &[10], Some(&MIDDLE));
    agrees_with_host(0..8usize, |steps| {
        let node = std::iter::successors(Some(&FIRST), |node| node.2).nth(steps);
        node.map(|node| (node.0, node.1.last().copied(), std::ptr::eq(node, &MIDDLE)))
    });
}

static TABLE: &[u32] = &[1, 2, 3];

mod by_pointer {
    pub(super) fn table() -> &'static [u32] {
        super::by_call::table()
    }
}

mod by_call {
    pub(super) fn table() -> &'static [u32] {
        std::hint::black_box::<&&[u32]>(&super::TABLE)
    }
}

/// rustc gives each module a codegen unit, and one that only a call by pointer leads to is linked late.
#[test]
fn what_a_static_points_to_has_one_address() {
    agrees_with_host(0..2u32, |n| {
        let get: &dyn Fn() -> &'static [u32] = if n == 0 { &by_pointer::table } else { &|| &[4] };
        std::ptr::eq(TABLE, get())
    });
}

#[test]
fn a_large_private_array() {
    agrees_with_host(2..40usize, |start| {
        let mut composite = [false; 600];
        for factor in start..25 {
            (2 * factor..600).step_by(factor).for_each(|multiple| composite[multiple] = true);
        }
        composite.iter().filter(|&&marked| marked).count()
    });
}

#[test]
fn loads_whose_indices_are_wide_quotients_and_remainders_stay_apart() {
    const ROWS: usize = 66;
    fn order(rows: &[[u64; 2]], row: usize) -> [bool; 2] {
        let step = u64::MAX / ROWS as u64 + 1;
        let [a, b] = rows[row];
        let at = |index: u64| rows[index as usize][1];
        [at(a % ROWS as u64) < at(b % ROWS as u64), at(a / step) < at(b / step)]
    }
    let rows: Vec<_> = super::random_words(ROWS).map(|word| [word, word.rotate_left(29)]).collect();
    on_each_device(|queue| {
        let input = Buffer::from_slice(&rows);
        let found = queue.collect(|h| {
            let input = h.read(&input);
            h.parallel_map(ROWS, move |row| order(input.as_slice(), row))
        })?;
        assert_holds(&found, (0..ROWS).map(|row| order(&rows, row)))
    });
}

/// Lanes that skip the branch keep their old value, which makes a choice by the mask of the load.
#[test]
fn a_load_in_a_branch_comes_before_the_store_that_follows_it() {
    on_each_device(|queue| {
        let (values, old) = (Buffer::from_vec((0..64u64).collect()), Buffer::<u64>::zeroed(64));
        queue.submit(|h| {
            let (values, old) = (h.write(&values), h.write(&old));
            h.parallel_for(64, move |i| {
                let (mut own, mut last) = ([values.get(i), 100, 200, 300], 7);
                for turn in 0..own[0] as usize % 4 {
                    if (i + turn) % 3 != 0 {
                        last = std::mem::replace(&mut own[turn], last);
                    }
                }
                old.set(i, last);
            })
        })?;
        let last = |i: usize| match (0..i % 4).rfind(|turn| !(i + turn).is_multiple_of(3)) {
            Some(turn) => [i as u64, 100, 200][turn],
            None => 7,
        };
        assert_holds(&old, (0..64).map(last))
    });
}
