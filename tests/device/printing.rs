//! `println!` and its kin. Each kernel runs in a child, whose streams can be read.

use std::fmt::{self, Write as _};

use sycl_tests::child;
use sycl_tests::images::own_images_of;
use sycl_tests::prelude::*;

#[derive(Clone, Copy, Debug)]
#[expect(dead_code, reason = "the fields are only printed")]
struct Sample {
    id: usize,
    sign: Option<i8>,
}

/// The lines that start with `prefix`, sorted.
fn lines<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut lines: Vec<_> = text.lines().filter(|line| line.starts_with(prefix)).collect();
    lines.sort_unstable();
    lines
}

const ROUNDS: usize = 11;

#[test]
#[ignore = "runs as a child of another test"]
fn print_from_items_and_groups() -> sycl::Result<()> {
    let queue = Queue::new()?.in_order();
    let values = Buffer::from_vec((0..100).map(|i| i * 7 - 50).collect::<Vec<i32>>());
    println!();
    let items = |round: usize, count: usize| {
        queue.submit(|h| {
            let values = h.read(&values);
            h.parallel_for(count, move |id| {
                let sample = Sample { id, sign: Some(values[id].signum() as i8) };
                let accent = "é";
                println!("item {round:02} {id:02} {:>+5} {sample:?} {accent}", values[id]);
                if id == 99 {
                    eprint!("last: ");
                    assert!(dbg!(round) == 0, "a late round");
                }
            })
        })
    };
    items(0, 100)?.wait()?;
    println!("waited");
    (1..ROUNDS).try_for_each(|round| items(round, 1).map(drop))?;
    queue.wait()?;
    assert_eq!(items(ROUNDS, 100)?.wait().unwrap_err().kind(), ErrorKind::KernelPanic);

    let groups = queue.submit(|h| {
        h.parallel_for_work_group(2, 3, move |g| {
            println!("group leader {:.1?}", Some(g.group_id() as f32 / 2.0));
            g.parallel_for_work_item(|_| println!("group member"));
        })
    });
    groups?.wait()
}

#[test]
fn whole_lines_come_out_by_the_wait_and_in_the_order_of_the_commands() {
    on_each_device(|queue| {
        let device = queue.device().selector();
        let captured = child::run("printing::print_from_items_and_groups", Some(&device));
        let line = |round: usize, id: usize| {
            let value = id as i32 * 7 - 50;
            let sample = Sample { id, sign: Some(value.signum() as i8) };
            format!("item {round:02} {id:02} {value:>+5} {sample:?} é")
        };
        let (first, later) = captured.stdout.split_once("waited\n").expect("the host's line");
        assert_eq!(lines(first, "item"), (0..100).map(|id| line(0, id)).collect::<Vec<_>>());
        assert!(
            later.lines().take(ROUNDS - 1).eq((1..ROUNDS).map(|round| line(round, 0))),
            "{later}"
        );
        assert!(later.contains(&line(ROUNDS, 99)), "what comes before a panic is printed: {later}");
        let groups =
            [&["group leader Some(0.0)", "group leader Some(0.5)"][..], &["group member"; 6]]
                .concat();
        assert_eq!(lines(later, "group"), groups);

        let debugged = lines(&captured.stderr, "last: [");
        assert!(debugged.len() == 2 && debugged[0].ends_with("] round = 0"), "{}", captured.stderr);
        Ok(())
    });
}

/// Numbers made from a word, under every kind of option.
struct Report(u64);

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.0;
        let (byte, wide) = (word as i8, i128::from(word as i64) << 60);
        let (x, y) = (f32::from_bits(word as u32), f64::from_bits(word));
        let (width, digits) = (word as usize % 23, word as usize % 5);
        let nested = (Sample { id: width, sign: Some(byte) }, [x; 2]);
        writeln!(
            f,
            "{word} {byte:+} {byte:#010b} {byte:é^#9o} {:<#8X}| {wide:e} {wide:#x}",
            word as u16
        )?;
        writeln!(f, "{x} {x:?} {x:+012.2} {x:*>width$.digits$e} {y:?} {y:<30E}| {wide:^width$}|")?;
        writeln!(f, "{nested:02x?} {nested:#.1?} {nested:\n^#6?}")?;
        // The options of the caller.
        byte.fmt(f)
    }
}

/// Reads the digits that it is given, so they must be made in the kernel.
struct Reversed(u64);

impl fmt::Display for Reversed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        struct Backwards<'a, 'f>(&'a mut fmt::Formatter<'f>);

        impl fmt::Write for Backwards<'_, '_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                text.chars().rev().try_for_each(|character| self.0.write_char(character))
            }
        }
        write!(Backwards(f), "{}", self.0)
    }
}

const WORDS: [u64; 5] =
    [0, u64::MAX, 0x4009_21fb_4049_0fdb, 1 << 63 | 0xff80_0000, 0x7fef_0000_0000_0181];

fn send_numbers(queue: &Queue, word: u64) -> sycl::Result<Event> {
    queue.submit(|h| h.parallel_for(1, move |_| println!("{:_>+7}", Report(word))))
}

#[test]
#[ignore = "runs as a child of another test"]
fn print_numbers() -> sycl::Result<()> {
    let queue = Queue::new()?.in_order();
    for word in WORDS {
        send_numbers(&queue, word)?;
        queue.submit(|h| h.parallel_for(1, move |_| println!("{} {word}", Reversed(word))))?;
    }
    queue.wait()
}

#[test]
fn numbers_come_out_as_on_the_host_with_every_option() {
    let text = |word| format!("{:_>+7}\n{} {word}\n", Report(word), Reversed(word));
    let expected = WORDS.map(text).concat();
    on_each_device(|queue| {
        let captured = child::run("printing::print_numbers", Some(&queue.device().selector()));
        assert!(captured.stdout.contains(&expected), "{}\nis not\n{expected}", captured.stdout);
        Ok(())
    });
}

#[test]
fn a_kernel_that_only_prints_has_no_code_for_digits() {
    for image in own_images_of("printing::send_numbers") {
        let constants = image.constants.parts.concat();
        let has = |part: &[u8]| constants.windows(part.len()).any(|bytes| bytes == part);
        // These are in `core`'s tables for integers and for floats.
        assert!(has(b"Sample") && !has(b"979899") && !has(b"NaN"), "{}", image.format);
    }
}

const LONG_LINE: &str = "flood: a line that is printed so many times that the room for it runs out";
const FLOOD: usize = 60_000;

#[test]
#[ignore = "runs as a child of another test"]
fn print_too_much() -> sycl::Result<()> {
    let queue = Queue::new()?;
    println!();
    // One work-group, since each part of a launch that is split has room of its own.
    for (items, lines) in [(200, FLOOD / 200), (1, 1)] {
        let range = NdRange::new(items, items);
        let event = queue.submit(|h| {
            h.parallel_for(range, move |_| (0..lines).for_each(|_| println!("{LONG_LINE}")))
        });
        event?.wait()?;
        println!("waited");
    }
    Ok(())
}

#[test]
fn lines_that_do_not_fit_are_reported_and_the_next_launch_has_room_again() {
    on_each_device(|queue| {
        let captured = child::run("printing::print_too_much", Some(&queue.device().selector()));
        let [flood, next, _] = captured.stdout.split("waited\n").collect::<Vec<_>>()[..] else {
            panic!("the host's two lines are missing")
        };
        let kept = lines(flood, "flood");
        assert!(kept.iter().all(|&line| line == LONG_LINE));
        assert_eq!(next.trim_end(), LONG_LINE);
        if queue.device().backend() == sycl::BackendKind::Host {
            assert_eq!((kept.len(), &*captured.stderr), (FLOOD, ""));
        } else {
            // A GPU can run out of room while every item is still in its line.
            assert!(kept.len() < FLOOD, "{} lines", kept.len());
            let warnings = lines(&captured.stderr, "warning: kernel `");
            assert!(warnings.len() == 1 && warnings[0].contains("SYCL_PRINT_MIB"), "{warnings:?}");
        }
        Ok(())
    });
}
