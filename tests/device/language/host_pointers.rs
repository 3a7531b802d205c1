//! References that the host made, and the kernel's own, where the build cannot tell which a word holds.

use sycl_tests::prelude::*;

const FOLLOWED: &str = "it points into the host's memory";
const STORED: &str = "it means nothing on the host";

trait Scale: Sync {
    fn scale(&self, n: u64) -> u64;
}

impl Scale for u64 {
    fn scale(&self, n: u64) -> u64 {
        self * n
    }
}

/// Its pointers share their bytes with numbers of several sizes.
#[derive(Clone, Copy)]
enum Value {
    Whole(u64),
    Real(f64),
    Halves(u32, u32, u32),
    Text(&'static str),
    Step(fn(u64) -> u64),
    Factor(&'static dyn Scale),
}

impl Value {
    /// Kinds from 3 on hold pointers.
    fn of_kind(kind: usize, n: u64) -> Self {
        static WORDS: [&str; 2] = ["one", "three"];
        match kind {
            0 => Self::Whole(n),
            1 => Self::Real(n as f64),
            2 => Self::Halves(n as u32, 1, 2),
            3 => Self::Text(WORDS[n as usize % 2]),
            4 => Self::Step(|n| n + 1),
            _ => Self::Factor(&3u64),
        }
    }

    fn worth(self) -> u64 {
        match self {
            Self::Whole(n) => n,
            Self::Real(x) => x as u64,
            Self::Halves(a, b, c) => u64::from(a + b + c),
            Self::Text(text) => text.as_bytes()[1].into(), // fails: text
            Self::Step(step) => step(10),                  // fails: step
            Self::Factor(factor) => factor.scale(10),      // fails: factor
        }
    }
}

fn worths(values: &[Value]) -> Vec<u64> {
    values.iter().map(|value| value.worth()).collect()
}

/// Checks the outcome of a kernel that breaks the rule. The host has only one kind of address.
#[track_caller]
fn fails_on_devices(queue: &Queue, found: sycl::Result<Vec<u64>>, on_host: &[u64], parts: &[&str]) {
    if queue.device().backend() == sycl::BackendKind::Host {
        assert_eq!(found.unwrap(), on_host);
    } else {
        error_of(found, ErrorKind::KernelPanic, parts);
    }
}

#[test]
fn a_kernel_follows_its_own_pointers_and_fails_at_the_hosts() {
    on_each_device(|queue| {
        let run = |stored: Value, captured: Value| {
            let values = Buffer::from_slice(&[stored]);
            let found = queue.collect(|h| {
                let values = h.read(&values);
                h.parallel_map(8, move |i| {
                    let own = Value::of_kind(i.saturating_sub(2), 5);
                    let choices = [&values[0], &captured, &own];
                    choices[i.min(2)].worth()
                })
            });
            found?.to_vec()
        };
        let expected = |first: Value, second: Value| {
            let own = (0..6).map(|kind| Value::of_kind(kind, 5));
            worths(&[first, second].into_iter().chain(own).collect::<Vec<_>>())
        };
        let (one, real) = (Value::Whole(1), Value::Real(2.0));
        assert_eq!(run(one, real)?, expected(one, real));
        for (kind, line) in [(3, marked!("text")), (4, marked!("step")), (5, marked!("factor"))] {
            let pointer = Value::of_kind(kind, 0);
            fails_on_devices(queue, run(pointer, one), &expected(pointer, one), &[FOLLOWED, line]);
            fails_on_devices(queue, run(one, pointer), &expected(one, pointer), &[FOLLOWED, line]);
        }
        Ok(())
    });
}

/// Has `launch` pass on each of some values of the host's, or make one of a kind in its place.
fn carries_the_hosts_pointers_but_not_its_own(
    launch: impl Fn(&Queue, &Buffer<Value>, Option<usize>) -> sycl::Result<Vec<Value>>,
) {
    let values: Vec<_> = (0..8).map(|i| Value::of_kind(i % 6, i as u64)).collect();
    on_each_device(|queue| {
        let run = |kind| Ok(worths(&launch(queue, &Buffer::from_slice(&values), kind)?));
        assert_eq!(run(None)?, worths(&values));
        for kind in 0..6 {
            let made = [Value::of_kind(kind, 1).worth(); 8];
            match kind {
                ..3 => assert_eq!(run(Some(kind))?, made),
                _ => fails_on_devices(queue, run(Some(kind)), &made, &[STORED, file!()]),
            }
        }
        Ok(())
    });
}

fn made_or(kind: Option<usize>, value: Value) -> Value {
    kind.map_or(value, |kind| Value::of_kind(kind, 1))
}

#[test]
fn pointers_are_told_apart_through_recursion_and_tables() {
    fn relay(value: Value, depth: usize) -> Value {
        static TABLE: [Value; 2] = [Value::Whole(1), Value::Text("three")];
        match (depth, value) {
            (0, Value::Whole(1)) => TABLE[0],
            (0, _) => value,
            _ => [relay(value, depth - 1), TABLE[depth % 2]][depth / 100],
        }
    }
    carries_the_hosts_pointers_but_not_its_own(|queue, values, kind| {
        queue.submit(|h| {
            h.parallel_for_each(values, move |i, value| *value = relay(made_or(kind, *value), i))
        })?;
        values.to_vec()
    });
}

#[test]
fn pointers_are_told_apart_in_long_unaligned_copies() {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Row(u8, [Value; 30]);

    carries_the_hosts_pointers_but_not_its_own(|queue, values, kind| {
        let rows = queue.collect(|h| {
            let values = h.read(values);
            h.parallel_map(8, move |i| {
                let mut row = [Value::Whole(0); 30];
                row[i] = made_or(kind, values[i]);
                row.copy_within(..i + 1, 1);
                Row(1, row)
            })
        })?;
        Ok(rows.to_vec()?.into_iter().enumerate().map(|(i, row)| { row.1 }[i + 1]).collect())
    });
}

#[test]
fn pointers_are_told_apart_in_a_reduction() {
    carries_the_hosts_pointers_but_not_its_own(|queue, values, kind| {
        let pick = |wanted: usize| {
            let total = Buffer::from_slice(&[(0, Value::Whole(0))]);
            queue.submit(|h| {
                let values = h.read(values);
                let term = move |i: usize| (usize::from(i == wanted), made_or(kind, values[i]));
                h.parallel_reduce(8, &total, (0, Value::Whole(0)), term, |a, b| {
                    if a.0 > b.0 { a } else { b }
                })
            })?;
            Ok(total.get(0)?.1)
        };
        (0..8).map(pick).collect()
    });
}

/// Has `launch` give all of a group the first item's value, which is the host's or of a kind, and follow it.
fn follows_only_its_own_pointers(
    launch: impl Fn(&Queue, &Buffer<Value>, Option<usize>, &Buffer<u64>) -> sycl::Result<Event>,
) {
    on_each_device(|queue| {
        let run = |value, kind| {
            let found = Buffer::zeroed(4);
            launch(queue, &Buffer::from_slice(&[value]), kind, &found)?.wait()?;
            found.to_vec()
        };
        for kind in 0..6 {
            let value = Value::of_kind(kind, 1);
            let expected = [value.worth(); 4];
            assert_eq!(run(Value::Whole(0), Some(kind))?, expected);
            match kind {
                ..3 => assert_eq!(run(value, None)?, expected),
                _ => fails_on_devices(queue, run(value, None), &expected, &[FOLLOWED, file!()]),
            }
        }
        Ok(())
    });
}

#[test]
fn pointers_are_told_apart_through_collectives() {
    follows_only_its_own_pointers(|queue, values, kind, found| {
        queue.submit(|h| {
            let (values, found) = (h.read(values), h.write(found));
            h.parallel_for(NdRange::new(4, 4), move |it| {
                let own =
                    if it.local_id() == 0 { made_or(kind, values[0]) } else { Value::Whole(9) };
                let value = it.group().broadcast(it.sub_group().shuffle(own, 0), 0);
                found.set(it.local_id(), value.worth());
            })
        })
    });
}

#[test]
fn pointers_are_told_apart_between_group_scope_and_items() {
    follows_only_its_own_pointers(|queue, values, kind, found| {
        queue.submit(|h| {
            let (values, found) = (h.read(values), h.write(found));
            h.parallel_for_work_group(1, 4, move |g| {
                let (first, own) = (made_or(kind, values[0]), g.private((false, Value::Whole(9))));
                g.parallel_for_work_item(|it| {
                    if it.local_id() == 0 {
                        own.set(&it, (true, first));
                    }
                });
                let (_, value) = g.reduce(&own, |a, b| if a.0 { a } else { b });
                g.parallel_for_work_item(|it| found.set(it.local_id(), value.worth()));
            })
        })
    });
}
