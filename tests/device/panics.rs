//! What the error of a kernel's panic says.

use sycl_tests::library;
use sycl_tests::prelude::*;

/// Runs `kernel` for each of `inputs` and waits.
fn run<I: Element>(
    queue: &Queue,
    inputs: &[I],
    kernel: impl Fn(I) -> u32 + Copy + Send + Sync + 'static,
) -> sycl::Result<Vec<u32>> {
    library::map(queue, &Buffer::from_slice(inputs), kernel)?.to_vec()
}

#[test]
fn explicit_panics_give_their_line_and_message() {
    fn kernel((case, x): (u32, i64)) -> u32 {
        match case {
            0 => panic!(),                                          // fails: bare
            1 => panic!("just {{text}}, é"),                        // fails: text
            2 => panic!("{x} then {} and {}", x as u8, x as i16),   // fails: integers
            3 => panic!("{1} before {0}, {0}", case, x as usize),   // fails: positions
            4 => panic!("{:#x} {:?} {}", x as u32, x as i8, x < 0), // fails: styles
            5 => assert!(x > 0),                                    // fails: assert
            6 => assert_eq!(x, i64::from(case)),                    // fails: assert_eq
            7 => assert_ne!(x, -300, "case {case}"),                // fails: assert_ne
            8 => unreachable!("state {x}"),                         // fails: unreachable
            _ => {}
        }
        case
    }
    let cases: [(&str, &[&str]); 9] = [
        ("bare", &["explicit panic"]),
        ("text", &["just {text}, é"]),
        ("integers", &["-300 then 212 and -300"]),
        ("positions", &["18446744073709551316 before 3, 3"]),
        ("styles", &["0xfffffed4 -44 true"]),
        ("assert", &["assertion failed: x > 0"]),
        ("assert_eq", &["left == right", "left: -300", "right: 6"]),
        ("assert_ne", &["left != right", "case 7", "left: -300"]),
        ("unreachable", &["entered unreachable code: state -300"]),
    ];
    on_each_device(|queue| {
        for (case, (mark, parts)) in (0..).zip(cases) {
            let mut inputs = [(99, 0); 500];
            inputs[377] = (case, -300);
            let error = error_of(run(queue, &inputs, kernel), ErrorKind::KernelPanic, parts);
            error_of::<()>(Err(error), ErrorKind::KernelPanic, &[marked!(mark)]);
        }
        assert_same(&run(queue, &[(9, 0), (5, 1), (6, 6)], kernel)?, [9, 5, 6]);
        Ok(())
    });
}

#[test]
fn the_language_s_own_panics_give_the_user_s_line() {
    fn kernel((case, zero): (u32, u32)) -> u32 {
        let (array, nine) = ([zero, 1, 2, 3], zero as usize + 9);
        match case {
            0 => array[nine],                                      // fails: index
            1 => array[1..nine].iter().sum(),                      // fails: slice
            2 => case / zero,                                      // fails: divide
            3 => case % zero,                                      // fails: remainder
            4 => (i32::MIN / (zero as i32 - 1)) as u32,            // fails: least
            5 => zero.checked_sub(1).unwrap(),                     // fails: unwrap
            6 => zero.checked_sub(1).expect("a predecessor"),      // fails: expect
            7 => u8::try_from(zero + 256).expect("a byte").into(), // fails: result
            8 => array.split_at(nine).0.len() as u32,              // fails: split
            9 => zero.ilog2(),                                     // fails: logarithm
            _ => case,
        }
    }
    let cases = [
        ("index", "index out of bounds: the len is 4 but the index is 9"),
        ("slice", "range end index 9 out of range for slice of length 4"),
        ("divide", "attempt to divide by zero"),
        ("remainder", "attempt to calculate the remainder with a divisor of zero"),
        ("least", "attempt to divide with overflow"),
        ("unwrap", "called `Option::unwrap()` on a `None` value"),
        ("expect", "a predecessor"),
        ("result", "a byte"),
        ("split", "mid > len"),
        ("logarithm", "argument of integer logarithm must be positive"),
    ];
    on_each_device(|queue| {
        for (case, (mark, message)) in (0..).zip(cases) {
            let result = run(queue, &[(99, 0), (case, 0), (99, 0)], kernel);
            error_of(result, ErrorKind::KernelPanic, &[marked!(mark), message]);
        }
        Ok(())
    });
}

#[test]
fn overflow_panics_in_a_debug_build_and_wraps_otherwise() {
    fn kernel((case, x): (u32, u32)) -> u32 {
        match case {
            0 => x + x,              // fails: add
            1 => 1 - x,              // fails: subtract
            2 => x * 3,              // fails: multiply
            3 => 1 << (x >> 26),     // fails: shift left
            _ => -(x as i32) as u32, // fails: negate
        }
    }
    let top = 1 << 31;
    let cases =
        [("add", 0), ("subtract", top + 1), ("multiply", top), ("shift left", 1), ("negate", top)];
    on_each_device(|queue| {
        for (case, (operation, wrapped)) in (0..).zip(cases) {
            let result = run(queue, &[(case, top)], kernel);
            if cfg!(debug_assertions) {
                let message = format!("attempt to {operation} with overflow");
                error_of(result, ErrorKind::KernelPanic, &[marked!(operation), &message]);
            } else {
                assert_same(&result?, [wrapped]);
            }
        }
        Ok(())
    });
}

#[test]
fn a_function_that_never_returns_or_tracks_its_caller() {
    #[inline(never)]
    fn give_up(code: u32) -> ! {
        panic!("gave up with {code}") // fails: never
    }
    #[track_caller]
    #[inline(never)]
    fn even(x: u32) -> u32 {
        assert!(x.is_multiple_of(2), "{x} is odd");
        x
    }
    fn kernel(x: u32) -> u32 {
        let y = if x > 100 { give_up(x) } else { x / 2 };
        let first = even(x); // fails: first caller
        first + even(y) // fails: second caller
    }
    on_each_device(|queue| {
        assert_same(&run(queue, &[0, 4, 100], kernel)?, [0, 6, 150]);
        for (x, mark, message) in
            [(101, "never", "with 101"), (7, "first caller", "7 is"), (6, "second caller", "3 is")]
        {
            error_of(run(queue, &[x], kernel), ErrorKind::KernelPanic, &[marked!(mark), message]);
        }
        Ok(())
    });
}

#[test]
fn a_message_keeps_its_literal_parts_round_values_that_cannot_travel() {
    #[derive(Debug)]
    struct Point(#[expect(dead_code, reason = "only printed")] f32);
    on_each_device(|queue| {
        let result = run(queue, &[12u32], |x| {
            let name = if x > 5 { "large" } else { "small" };
            assert!(x < 10, "at {:?} lies {name} number {x}", Point(x as f32)); // fails: mixed
            x
        });
        error_of(
            result,
            ErrorKind::KernelPanic,
            &[marked!("mixed"), "at ", " lies ", " number 12"],
        );

        let clamped = run(queue, &[2.0f32], |low| 0.5f32.clamp(low, 1.0) as u32);
        error_of(clamped, ErrorKind::KernelPanic, &["min > max"]);
        Ok(())
    });
}

#[test]
fn when_every_item_fails_the_values_are_those_of_one() {
    on_each_device(|queue| {
        let inputs: Vec<u64> = (0..3000).collect();
        let result = run(queue, &inputs, |x| panic!("<{x} {} {}>", x * 3, !x));
        let text = error_of(result, ErrorKind::KernelPanic, &[]).to_string();
        let whole = |x: &u64| text.contains(&format!("<{x} {} {}>", x * 3, !x));
        assert!(inputs.iter().any(whole), "{text}");
        Ok(())
    });
}

#[test]
fn a_panic_in_a_library_names_the_library_s_file() {
    on_each_device(|queue| {
        let result = library::divide(queue, &Buffer::filled(10, 1), 0);
        // A program for Windows has the separators of the system that built it.
        let file = if cfg!(windows) { "library.rs:" } else { "tests/src/library.rs:" };
        panic_of(result, &[file, "attempt to divide by zero"]);
        Ok(())
    });
}
