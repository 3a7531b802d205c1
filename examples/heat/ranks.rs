//! Runs the example under `mpiexec`, on this machine.

use std::env;
use std::process::{Command, Output};

use sycl_tests::prelude::*;
use sycl_time_limit::TimeLimit;

/// Odd, so that the strips differ.
const SIZE: usize = 13;
const STEPS: usize = 20;

fn heat(ranks: u32, device: &str, size: usize) -> Output {
    let folders =
        |variable| env::split_paths(&env::var_os(variable).unwrap_or_default()).collect::<Vec<_>>();
    let bin = folders("PATH").into_iter().find(|bin| bin.join("mpiexec").exists());
    let bin = bin.expect("`mpiexec` is on PATH");
    // An MPI outside the system's folders keeps its library beside its programs.
    let libraries = folders("LD_LIBRARY_PATH").into_iter().chain([bin.join("../lib")]);
    Command::new(bin.join("mpiexec"))
        .args(["-n", &ranks.to_string(), env!("CARGO_BIN_EXE_heat")])
        .args([size.to_string(), STEPS.to_string()])
        .env("LD_LIBRARY_PATH", env::join_paths(libraries).unwrap())
        .env("SYCL_DEVICE", device)
        // MPICH then uses no network, and ends ranks that wait for each other.
        .envs([("HYDRA_IFACE", "lo"), ("UCX_TLS", "self,posix"), ("MPIEXEC_TIMEOUT", "120")])
        .output_in_time()
}

fn plate(ranks: u32, device: &str) -> Vec<f32> {
    let output = heat(ranks, device, SIZE);
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().flat_map(|line| line.split(',')).map(|cell| cell.parse().expect(&text)).collect()
}

/// The plate lies in a cold frame.
fn in_plain_rust() -> Vec<f32> {
    let mut now = [[0.0; SIZE + 2]; SIZE + 2];
    let central = SIZE / 4 + 1..SIZE / 2 + 1;
    now[central.clone()].iter_mut().for_each(|row| row[central.clone()].fill(100.0));
    let cells = || (1..=SIZE).flat_map(|r| (1..=SIZE).map(move |c| (r, c)));
    for _ in 0..STEPS {
        let old = now;
        for (r, c) in cells() {
            let around = old[r - 1][c] + old[r + 1][c] + old[r][c - 1] + old[r][c + 1];
            now[r][c] = 0.2 * (old[r][c] + around);
        }
    }
    cells().map(|(r, c)| now[r][c]).collect()
}

#[test]
fn two_ranks_give_the_same_as_one() {
    let one = plate(1, "host");
    assert_eq!(one, in_plain_rust());
    assert!(one.iter().all(|&temperature| temperature > 0.0), "heat has crossed every halo");
    on_each_device(|queue| {
        assert_eq!(plate(2, &queue.device().selector()), one);
        Ok(())
    });
    assert_eq!(plate(3, "host"), one, "one rank has two neighbours");
}

#[test]
fn an_error_ends_every_rank() {
    let output = heat(2, "host", 1);
    // MPICH may add a banner of its own, if a rank ends before the abort reaches it.
    let stdout = String::from_utf8_lossy(&output.stdout);
    let printed = stdout.lines().any(|line| !line.is_empty() && !line.starts_with('='));
    assert!(!output.status.success() && !printed, "{output:?}");
}
