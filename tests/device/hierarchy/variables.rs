//! Group-scope variables as item scope sees them.

use sycl_tests::prelude::*;

use super::{GROUPS, ITEMS, SIZE, add, check};

#[test]
fn every_item_sees_the_current_value() {
    check(
        &[128],
        |g, out, p| {
            let mut value = p;
            add(g, out, |_| value);
            value = value * 1000 + g.group_id() as u32;
            add(g, out, move |_| value);
            let literal = 128;
            add(g, out, |_| literal);
        },
        |_, group, _| 128 + 128_000 + group + 128,
    );
}

#[test]
fn an_array_written_and_read_at_run_time_indices() {
    check(
        &[0, 4, 13],
        |g, out, p| {
            let mut counts = [0; 9];
            for round in 0..p {
                counts[(round * round + g.group_id() as u32) as usize % 9] += 1;
                add(g, out, |i| counts[i as usize % 9]);
            }
        },
        |p, group, i| (0..p).filter(|r| (r * r + group) % 9 == i % 9).map(|r| p - r).sum(),
    );
}

#[test]
fn structs_enums_and_closures() {
    enum Rule {
        Scale(u8),
        Lookup([u16; 3]),
        Nothing,
    }
    struct Plan {
        rule: Rule,
        offset: Option<u64>,
    }
    fn plan(seed: u32) -> Plan {
        let rule = match seed % 3 {
            0 => Rule::Scale(seed as u8),
            1 => Rule::Lookup([seed as u16, 2, 3]),
            _ => Rule::Nothing,
        };
        Plan { rule, offset: seed.is_multiple_of(2).then_some(u64::from(seed) << 33) }
    }
    fn apply(plan: &Plan, i: u32) -> u32 {
        let base = match &plan.rule {
            Rule::Scale(factor) => i * u32::from(*factor),
            Rule::Lookup(table) => table[i as usize % 3].into(),
            Rule::Nothing => 0,
        };
        base + plan.offset.map_or(1, |offset| (offset >> 30) as u32)
    }
    check(
        &[3, 6],
        |g, out, p| {
            let plan = plan(p + g.group_id() as u32);
            let rule = |i| apply(&plan, i);
            add(g, out, rule);
        },
        |p, group, i| apply(&plan(p + group), i),
    );
}

#[test]
fn references_chosen_in_group_scope() {
    static TABLE: [u32; 3] = [7, 8, 9];
    on_each_device(|queue| {
        let (input, output) = (Buffer::from_slice(&[40, 50, 60, 70]), Buffer::zeroed(ITEMS));
        queue.submit(|h| {
            let (input, output, captured) = (h.read(&input), h.write(&output), [1, 2]);
            h.parallel_for_work_group(GROUPS, SIZE, move |g| {
                let own = [input[0] + 1; 5];
                let slices: [&[u32]; 4] = [&own, &TABLE, input.as_slice(), &captured];
                for round in 0..2 {
                    let chosen = slices[g.group_id() + round];
                    add(g, output, |i| chosen[i as usize % chosen.len()]);
                }
            })
        })?;
        let slices: [&[u32]; 4] = [&[41], &TABLE, &[40, 50, 60, 70], &[1, 2]];
        let pick = |which: usize, i: usize| slices[which][i % slices[which].len()];
        let both = |id| pick(id / SIZE, id % SIZE) + pick(id / SIZE + 1, id % SIZE);
        assert_holds(&output, (0..ITEMS).map(both))
    });
}

#[test]
fn a_variable_of_item_scope_is_each_item_s_own() {
    check(
        &[5],
        |g, out, p| {
            let shared = [p, p + 1, p + 2, p + 3];
            add(g, out, |i| {
                let mut copy = shared;
                copy[i as usize % 4] += i;
                copy.iter().sum::<u32>() + copy[(i + p) as usize % 4] - shared[(i + p) as usize % 4]
            });
        },
        |p, _, i| 4 * p + 6 + i,
    );
}

#[test]
fn a_value_loaded_in_group_scope_outlives_the_items_overwriting_it() {
    check(
        &[3],
        |g, out, p| {
            let first = g.group_id() * SIZE;
            add(g, out, |i| i + 1);
            for _ in 0..p {
                let before = out.get(first) + out.get(first + SIZE - 1);
                add(g, out, |_| before);
            }
        },
        |_, _, i| i + 1 + 41 + 3 * 41 + 9 * 41,
    );
}

#[test]
fn a_variable_that_a_shared_one_refers_to_changes_only_between_item_loops() {
    struct Filler<'a>(sycl::LocalArray<u32, 64>, &'a [u32; 4]);
    on_each_device(|queue| {
        let output = Buffer::<u32, _>::zeroed([2, 64]);
        let first = output.len() as u32;
        queue.submit(|h| {
            let output = h.write(&output);
            h.parallel_for_work_group(1, 64, move |g| {
                let mut weights = [first, 2, 3, 4];
                let filler = Filler(g.local(), &weights);
                g.parallel_for_work_item(|it| {
                    let (filler, i) = (&filler, it.local_id());
                    filler.0.set(i, filler.1[i % 4]);
                    output.set([0, i], filler.0.get(i));
                });
                weights[0] = 9;
                g.parallel_for_work_item(|it| {
                    output.set([1, it.local_id()], weights[it.local_id() % 4])
                });
            })
        })?;
        assert_holds(&output, [[first, 2, 3, 4].repeat(16), [9, 2, 3, 4].repeat(16)].concat())
    });
}
