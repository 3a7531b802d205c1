//! Compares vectors with those of sentence-transformers. `README.md` says how those were made.

use std::fs;
use std::path::Path;

use sycl_tests::prelude::*;
use sycl_tests::skip;
use sycl_time_limit::TimeLimit;

use crate::{SENTENCES, embed, printed, seeded, small_shapes, stdout_of};

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const OF_MODEL: &str = include_str!("../data/all-MiniLM-L6-v2.txt");
/// With one head, and with two.
const OF_SEEDED: [&str; 2] =
    [include_str!("../data/seeded-1.txt"), include_str!("../data/seeded-2.txt")];

/// The largest error in an element of a unit vector.
const F32: f32 = 2e-6;
const F16: f32 = 1e-3;

#[track_caller]
fn assert_close<'a>(found: &str, expected: impl Iterator<Item = &'a str>, tolerance: f32) {
    let parse = |line: &str| line.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<f32>>();
    let expected: Vec<_> = expected.map(parse).collect();
    assert_eq!(found.lines().count(), expected.len());
    for (line, (found, expected)) in (1..).zip(found.lines().map(parse).zip(expected)) {
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found - expected).abs() <= tolerance, "line {line}: {found}, not {expected}");
        }
    }
}

#[test]
fn of_the_published_model() {
    let output =
        embed(MODEL).args([SENTENCES, "--query", "A kitten naps.", "--top=1"]).output_in_time();
    let error = String::from_utf8_lossy(&output.stderr);
    if error.contains("cannot be fetched") {
        return skip::missing(&format!("the comparison on {MODEL}: {error}"));
    }
    assert_eq!(error, "note: the model reads only the first 256 tokens of 1 of the sentences\n");
    assert_eq!(stdout_of(output), "0.6089\t3\tThe cat is asleep on the warm windowsill.\n");

    let sentences = fs::read_to_string(SENTENCES).unwrap();
    let text = tempfile::NamedTempFile::new().unwrap();
    on_each_device(|queue| {
        // Unoptimised, `host` takes seconds for each token, so it gets only the empty sentence.
        let device = queue.device().selector();
        let is_slow = cfg!(debug_assertions) && device.starts_with("host");
        let cases = sentences.split_inclusive('\n').zip(OF_MODEL.lines());
        let cases = cases.filter(|(line, _)| !is_slow || line.trim().is_empty());
        let (lines, expected): (String, Vec<_>) = cases.unzip();
        fs::write(&text, lines).unwrap();
        let found = printed(embed(MODEL).arg(text.path()).env("SYCL_DEVICE", device));
        assert_close(&found, expected.into_iter(), F32);
        Ok(())
    });
}

/// These cover what the published model does not: heads of 64, several batches, and `f16`. They stay in
/// the target folder, for `reference.py`.
#[test]
fn of_seeded_models() {
    let check = |heads, precision, tolerance, device: &str| {
        let model = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seeded-{heads}"));
        seeded::write_model(&model, &small_shapes(heads)).unwrap();
        let mut command = embed(&model);
        command.args([SENTENCES, "--batch-tokens=130", "--precision", precision]);
        let found = printed(command.env("SYCL_DEVICE", device));
        assert_close(&found, OF_SEEDED[heads - 1].lines(), tolerance);
    };
    on_each_device(|queue| {
        check(1, "f32", F32, &queue.device().selector());
        Ok(())
    });
    // A software driver takes up to half a minute to compile these kernels, so only the best device does.
    let best = Queue::new().unwrap().device().selector();
    check(1, "f16", F16, &best);
    check(2, "f16", F16, &best);
}
