//! The searches, `gather`, `scatter` and the hash map against `std`, on `host`. The device suite checks their kernels.

mod hash_map;
mod places;
mod searches;

use std::process::Command;

use sycl::prelude::*;
use sycl_time_limit::TimeLimit;

/// Around a batch of needles, a run and a tile.
const LENGTHS: [usize; 12] = [0, 1, 2, 31, 32, 33, 127, 128, 129, 1021, 4096, 5003];

fn queue() -> Queue {
    Queue::on(&Device::select("host").unwrap()).unwrap()
}

#[track_caller]
fn refused<T>(result: sycl::Result<T>, kind: ErrorKind, parts: &[&str]) {
    let Err(error) = result else { panic!("it succeeded") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[test]
fn a_gpus_kernels_agree_and_the_checker_finds_nothing() {
    for (variable, value) in [("SYCL_ALGORITHMS", "tiles"), ("SYCL_CHECK", "strict")] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["::", "--skip", "racing"]).env(variable, value).output_in_time();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains("searches::"), "{variable}: {text}");
    }
}
