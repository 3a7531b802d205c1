//! Branches, loops and early exits.

use std::hint::black_box;

use sycl_tests::prelude::*;

use super::random_words;

#[test]
fn branches_as_values_and_short_circuits() {
    agrees_with_host(0..200u32, |x| {
        let mut calls = 0;
        let mut test = |divisor| {
            calls += 1;
            x % divisor == 0
        };
        let class = if test(2) && (test(3) || !test(5)) {
            (x / 2, 0.5f32)
        } else if test(7) || test(11) && test(3) {
            (x * 3, -1.0)
        } else {
            (black_box(x), x as f32)
        };
        (class, calls)
    });
}

#[test]
fn matches_of_every_kind() {
    agrees_with_host((0..300).chain([1 << 40, u64::MAX]), |x: u64| {
        let dense = match x % 9 {
            0 => 17,
            1 => 4,
            2 | 6 => 99,
            3 => 1,
            4 => 250,
            7 => 8,
            _ => 3u8,
        };
        let sparse = match x {
            0 => x + 1,
            10..=19 if x.is_multiple_of(2) => x * x,
            n @ (15 | 200..250) => n / 3,
            0x100_0000_0000 => 5,
            u64::MAX => 6,
            _ => !x,
        };
        let nested = match (x as i8, x.to_le_bytes()) {
            (..0, [_, 0, ..]) => 'n',
            (_, [first, 1, .., last]) if first > last => 'w',
            (0, _) => 'z',
            _ => 'p',
        };
        (dense, sparse, nested)
    });
}

#[test]
fn labelled_breaks_and_continues() {
    agrees_with_host(random_words(300), |mut bits| {
        let mut path = 0u32;
        let mut draw = || {
            bits = bits.rotate_left(3);
            bits % 8
        };
        let exit = 'all: {
            'outer: for a in 0..6 {
                let mut b = 0;
                'middle: while b < a {
                    b += 1;
                    for c in 0..4 {
                        path = path.wrapping_mul(7) + a + b + c;
                        match draw() {
                            0 => continue 'outer,
                            1 => continue 'middle,
                            2 => break 'middle,
                            3 if c == 2 => break 'outer,
                            4 if a == 4 => break 'all Some(b),
                            5 => break,
                            _ => path ^= 1,
                        }
                    }
                    path /= 2;
                }
                path /= 3;
            }
            None
        };
        (exit, path)
    });
}

#[test]
fn a_state_machine_that_enters_its_cycle_at_any_state() {
    agrees_with_host(0..120u32, |x| {
        let (mut state, mut value, mut steps) = (x % 3, x, 0);
        loop {
            steps += 1;
            state = match state {
                0 if value < 3 => break (value, steps),
                0 => {
                    value -= 3;
                    1 + value % 2
                }
                1 => {
                    value /= 2;
                    2
                }
                _ if value % 5 == 4 => {
                    value -= 1;
                    1
                }
                _ => 0,
            };
        }
    });
}

#[test]
fn question_marks_and_destructors() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Problem {
        Odd(u32),
        Large,
    }
    impl From<std::num::TryFromIntError> for Problem {
        fn from(_: std::num::TryFromIntError) -> Self {
            Self::Large
        }
    }
    struct Log<'a>(&'a std::cell::Cell<u32>, u32);
    impl Drop for Log<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() * 10 + self.1);
        }
    }
    fn halve(x: u32) -> Result<u32, Problem> {
        if x.is_multiple_of(2) { Ok(x / 2) } else { Err(Problem::Odd(x)) }
    }
    fn quarter(x: u32, log: &std::cell::Cell<u32>) -> Result<u8, Problem> {
        let first = Log(log, 1);
        let half = halve(x)?;
        let _second = Log(log, 2);
        if half % 3 == 0 {
            drop(first);
        }
        Ok(halve(half)?.try_into()?)
    }
    agrees_with_host(1000..1050, |x| {
        let log = std::cell::Cell::new(0);
        (quarter(x, &log), log.get())
    });
}

#[test]
fn a_loop_of_more_rounds_than_some_drivers_allow() {
    agrees_with_host([0, 70_000, 200_001], |rounds: u32| {
        (0..rounds).fold(1u32, |state, i| (state ^ i).wrapping_mul(747_796_405).rotate_left(7))
    });
}

/// The trip count is a specialisation constant, so only a driver's optimiser can get it wrong.
#[test]
fn a_sum_that_may_overflow_does_not_end_a_loop() {
    let turns = Specialised::new(3u32);
    agrees_with_host([0, 1, 70, u32::MAX - 2, u32::MAX - 1, u32::MAX], move |a: u32| {
        let (wide, signed) = (u64::from(a) << 32 | u64::from(a), (a >> 1) as i32);
        let counter = 0..turns.get();
        (
            counter.clone().try_fold(0, |all, k| Some(all ^ a.checked_add(k)?)),
            counter.clone().try_fold(0, |all, k| Some(all ^ wide.checked_add(k.into())?)),
            counter.take_while(|&k| signed.wrapping_add(k as i32) >= signed).count(),
        )
    });
}
