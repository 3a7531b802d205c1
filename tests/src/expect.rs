//! Assertions about buffers and errors.

use std::fmt::Debug;

use sycl::Error;
use sycl::prelude::*;

use crate::devices::on_each_device;
use crate::library;

/// Compares two sequences, and reports only the first few differences.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: impl IntoIterator<Item = T>) {
    let expected: Vec<T> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len(), "the lengths differ");
    report_differences(found, &expected, |index| format!("at {index}"));
}

#[track_caller]
fn report_differences<T: PartialEq + Debug>(
    found: &[T],
    expected: &[T],
    describe: impl Fn(usize) -> String,
) {
    let wrong: Vec<_> = (0..found.len()).filter(|&i| found[i] != expected[i]).collect();
    let line = |&i: &usize| {
        format!("\n  {}:\n       found {:?}\n    expected {:?}", describe(i), found[i], expected[i])
    };
    let first: String = wrong.iter().take(4).map(line).collect();
    assert!(wrong.is_empty(), "{} of {} values differ:{first}", wrong.len(), found.len());
}

/// Reads `buffer` and compares it with `expected`, in row-major order.
#[track_caller]
pub fn assert_holds<T: Element + PartialEq + Debug, E: Extent>(
    buffer: &Buffer<T, E>,
    expected: impl IntoIterator<Item = T>,
) -> sycl::Result<()> {
    assert_same(&buffer.to_vec()?, expected);
    Ok(())
}

/// Checks that `f` gives, in a kernel on each device, what it gives when simply called.
#[track_caller]
pub fn agrees_with_host<I, O>(
    inputs: impl IntoIterator<Item = I>,
    f: impl Fn(I) -> O + Copy + Send + Sync + 'static,
) where
    I: Element + Debug,
    O: Element + PartialEq + Debug,
{
    on_each_device(host_comparison(inputs, f));
}

/// The test that [`agrees_with_host`] runs on each device.
pub fn host_comparison<I, O>(
    inputs: impl IntoIterator<Item = I>,
    f: impl Fn(I) -> O + Copy + Send + Sync + 'static,
) -> impl Fn(&Queue) -> sycl::Result<()>
where
    I: Element + Debug,
    O: Element + PartialEq + Debug,
{
    let inputs: Vec<I> = inputs.into_iter().collect();
    assert!(!inputs.is_empty(), "no inputs");
    let expected: Vec<O> = inputs.iter().copied().map(f).collect();
    move |queue| {
        let found = library::map(queue, &Buffer::from_slice(&inputs), f)?.to_vec()?;
        assert_eq!(found.len(), expected.len());
        report_differences(&found, &expected, |index| format!("for {:?}", inputs[index]));
        Ok(())
    }
}

/// Checks that `result` is an error of this kind whose text has every one of `parts`.
#[track_caller]
pub fn error_of<T>(result: sycl::Result<T>, kind: ErrorKind, parts: &[&str]) -> Error {
    let Err(error) = result else { panic!("expected {kind:?} with {parts:?}, but it succeeded") };
    assert_eq!(error.kind(), kind, "{error}");
    let text = error.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
    error
}

/// Checks that a command was accepted and then panicked, with every one of `parts` in the error.
#[track_caller]
pub fn panic_of(submitted: sycl::Result<Event>, parts: &[&str]) -> Error {
    match submitted {
        Ok(event) => error_of(event.wait(), ErrorKind::KernelPanic, parts),
        Err(error) => panic!("expected a panic in the kernel, but `submit` failed: {error}"),
    }
}

/// `file:line:` of the line in this file that ends with the comment `// fails: NAME`.
#[macro_export]
macro_rules! marked {
    ($name:expr) => {
        &$crate::expect::find_mark(
            file!(),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../", file!())),
            $name,
        )
    };
}

/// A [`marked`] line as an error has it from debug information, which for MSVC has no columns.
pub fn in_debug_info(line: &str) -> &str {
    if cfg!(target_env = "msvc") { line.trim_end_matches(':') } else { line }
}

#[doc(hidden)]
#[track_caller]
pub fn find_mark(file: &str, source: &str, name: &str) -> String {
    let mark = format!("// fails: {name}");
    let lines = (1..).zip(source.lines()).filter(|(_, line)| line.ends_with(&mark));
    match lines.collect::<Vec<(u32, _)>>()[..] {
        [(number, _)] => format!("{file}:{number}:"),
        _ => panic!("exactly one line of {file} must end with `{mark}`"),
    }
}
