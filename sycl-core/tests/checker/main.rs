//! Seeded mistakes that `SYCL_CHECK` must find, each beside the fixed kernel that it must pass.
//!
//! A line that a report names ends in a comment of one word, and the expected text has that word.

mod barriers;
mod memory;
mod model;
mod ordering;
mod races;
mod selection;
mod unset;
mod unwritten;

use std::process::Command;
use std::{env, fs, thread};

use sycl::prelude::*;
use sycl_time_limit::TimeLimit;

/// Runs the calling test again in a child for each of `levels`, and there calls `test` with the level.
fn in_children(levels: &[&str], test: impl FnOnce(&str) -> sycl::Result<()>) {
    const IS_CHILD: &str = "SYCL_TEST_IS_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        return test(&env::var("SYCL_CHECK").unwrap()).unwrap();
    }
    for level in levels {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--exact", thread::current().name().unwrap()]).env_remove("SYCL_DEVICE");
        let output = child.env(IS_CHILD, "1").env("SYCL_CHECK", level).output_in_time();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(said.contains(" 1 passed"), "SYCL_CHECK={level}: {}\n{said}", output.status);
    }
}

/// Runs `test` at both levels of checking.
fn checked(test: impl FnOnce(&Queue) -> sycl::Result<()>) {
    in_children(&["1", "strict"], |_| test(&Queue::new()?));
}

/// Checks that a command fails with a report that starts with these `lines`.
#[track_caller]
fn assert_reports(submitted: sycl::Result<Event>, lines: &[&str]) {
    let error = submitted.unwrap().wait().expect_err("the checker found nothing");
    assert_eq!(error.kind(), ErrorKind::KernelPanic);
    let text = error.to_string();
    let (_, report) = text.split_once(": ").unwrap();
    let found: Vec<_> = report.lines().take(lines.len()).map(with_mark).collect();
    assert_eq!(found, lines, "{text}");
}

/// A line of a report, with the comment at its source location in place of that location.
fn with_mark(line: &str) -> String {
    let Some((what, location)) = line.trim().split_once(" at ") else { return line.trim().into() };
    let [file, number, _] = location.split(':').collect::<Vec<_>>()[..] else { return line.into() };
    let source = fs::read_to_string(format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let code = source.lines().nth(number.parse::<usize>().unwrap() - 1).unwrap();
    format!("{what} at {}", code.rsplit_once("// ").map_or(location, |(_, mark)| mark))
}

const GLOBAL_RACE: &str = "data race in global memory";
const LOCAL_RACE: &str = "data race in work-group memory";
const UNWRITTEN: &str = "read of work-group memory that nothing has written";
