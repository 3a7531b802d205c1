//! The programs that check themselves against the host. These tests also know the answers.

mod files;
mod particles;
mod query;

use std::fs;
use std::path::Path;
use std::process::Command;

use sycl_tests::images;
use sycl_tests::prelude::*;
use sycl_time_limit::TimeLimit;

use crate::{printed, run};

const N_BODY: &str = env!("CARGO_BIN_EXE_n-body");
const PARTICLES: &str = env!("CARGO_BIN_EXE_particles");
const QUERY: &str = env!("CARGO_BIN_EXE_query");
const PATH_TRACER: &str = env!("CARGO_BIN_EXE_path-tracer");
const SEARCH: &str = env!("CARGO_BIN_EXE_breadth-first-search");
const SOLVER: &str = env!("CARGO_BIN_EXE_conjugate-gradients");
const LAMBDA: &str = env!("CARGO_BIN_EXE_lambda");
const EVEN_ODD: &str = env!("CARGO_BIN_EXE_even-odd");
const PREFIX_SUM: &str = env!("CARGO_BIN_EXE_prefix-sum");
const HISTOGRAM: &str = env!("CARGO_BIN_EXE_histogram");

/// Runs a program on each device that has `aspects`, and on the checked host. `inspect` gets what it
/// printed between the device's name and its closing check, and the folder that it ran in.
fn each_run(program: &str, arguments: &[&str], aspects: &[Aspect], inspect: impl Fn(&str, &Path)) {
    let finish = |said: &str, folder: &Path| {
        inspect(said.strip_suffix("matches the host\n").expect(said), folder);
    };
    on_devices_with(aspects, |queue| {
        let folder = tempfile::tempdir().unwrap();
        finish(&printed(program, queue, folder.path(), arguments), folder.path());
        Ok(())
    });
    let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(program));
    command.args(arguments).env_remove("SYCL_DEVICE").env("SYCL_CHECK", "strict");
    let output = command.current_dir(&folder).output_in_time();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    finish(String::from_utf8_lossy(&output.stdout).split_once('\n').unwrap().1, folder.path());
}

fn prints(program: &str, arguments: &[&str], expected: &str) {
    each_run(program, arguments, &[], |said, _| assert_eq!(said, expected));
}

/// The error of a program that is given `arguments`, beside a `file` with this text.
fn error(program: &str, arguments: &[&str], file: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), file).unwrap();
    let output = run(program, "host", folder.path(), arguments);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_cloud_of_bodies_shrinks() {
    each_run(N_BODY, &["--bodies", "150", "--steps", "3"], &[], |said, _| {
        let radii: Vec<f32> = said.split_whitespace().flat_map(str::parse).collect();
        // A unit cube's radius is a half.
        assert!((0.45..0.55).contains(&radii[0]) && radii[1] < radii[0], "{said}");
    });
}

#[test]
fn the_path_tracer_draws_a_red_ball_under_a_blue_sky() {
    each_run(PATH_TRACER, &["a b.png", "--width", "48", "--samples", "4"], &[], |said, folder| {
        assert_eq!(said, "wrote a b.png\n");
        let picture = image::open(folder.join("a b.png")).unwrap().into_rgb8();
        assert_eq!(picture.dimensions(), (48, 27));
        let ([red, green, blue], sky) = (picture[(24, 13)].0, picture[(24, 0)].0);
        assert!(red > green.max(blue) && sky[2] > sky[0], "{red} {green} {blue}, {sky:?}");
    });
}

#[test]
fn a_search_counts_the_levels_of_a_grid() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let edges = (0..400).flat_map(|v| [(v, v + 1, v % 20 < 19), (v, v + 20, v < 380)]);
    let edges = edges.filter(|edge| edge.2).map(|(a, b, _)| format!("{},{}\n", 7 * a, 7 * b));
    fs::write(&file, edges.collect::<String>() + "1,2\n").unwrap();
    let levels: Vec<_> = (1..=20).chain((1..20).rev()).collect();
    let expected =
        format!("402 vertices and 1522 edges\nvertex 2793 reaches 400, by level {levels:?}\n");
    prints(SEARCH, &[file.path().to_str().unwrap(), "--undirected", "--source", "2793"], &expected);
}

#[test]
fn conjugate_gradients_find_a_hanging_chain() {
    let (n, file) = (60, tempfile::NamedTempFile::new().unwrap());
    let mut text =
        format!("%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {}\n", 2 * n - 1);
    text.extend((1..=n).map(|i| format!("{i} {i} 2\n")));
    text.extend((1..n).map(|i| format!("{} {i} -1\n", i + 1)));
    fs::write(&file, text).unwrap();
    // The solution is the parabola i (n + 1 - i) / 2.
    let mean = format!("the solution's mean is {:.5e}\n", f64::from((n + 1) * (n + 2)) / 12.0);
    each_run(SOLVER, &[file.path().to_str().unwrap()], &[Aspect::Fp64], |said, _| {
        assert!(said.starts_with("60 unknowns and 178 entries") && said.ends_with(&mean), "{said}");
    });
}

#[test]
fn church_numerals_subtract() {
    let row = |m: u32| (0..8).map(|n| format!(" {:3}", m.saturating_sub(n))).collect::<String>();
    prints(LAMBDA, &[], &(0..8).map(|m| format!("m = {m}:{}\n", row(m))).collect::<String>());
}

#[test]
fn an_evaluation_that_never_ends_is_stopped() {
    // Recurses without end unless `m` is zero, and then gives `n` to the power of `n`.
    each_run(LAMBDA, &[r"λm.λn.m (\u.(\x.x x)(\x.x x)) (n n)"], &[], |said, _| {
        assert!(said.starts_with("m = 0:   1   1   4  27 256 TooLong"), "{said}");
        assert!(said.ends_with(&format!("m = 7:{}\n", " TooDeep".repeat(8))), "{said}");
    });
}

#[test]
fn even_and_odd() {
    prints(EVEN_ODD, &[], "is_even(0..500) = [true, false, true, false] ...\n");
}

#[test]
fn prefix_sum() {
    prints(PREFIX_SUM, &[], "[1, 2, 3, 4] ... becomes [1, 3, 6, 10] ... 399995\n");
}

#[test]
fn a_histogram_counts_every_byte() {
    each_run(HISTOGRAM, &[], &[], |said, _| {
        assert_eq!(said.split_whitespace().flat_map(str::parse::<u32>).sum::<u32>(), 300_000);
    });
}

#[test]
fn bad_input_is_explained() {
    let matrix = |entries| format!("%%MatrixMarket matrix array real general\n2 2\n{entries}");
    let cases: [(_, &[_], _, _); 9] = [
        (SEARCH, &["absent"], String::new(), "cannot read absent"),
        (SEARCH, &["file"], "1 2\n2 x\n".into(), "line 2: expected a vertex's number"),
        (SEARCH, &["file", "--source", "3"], "1 2\n".into(), "no edge has the vertex 3"),
        (SOLVER, &["file"], matrix("2\n1\n0\n2\n"), "line 4: 1 has 0 across the diagonal"),
        (SOLVER, &["file"], matrix("2\n1\n1\n0\n"), "row 2 has 0 on the diagonal"),
        (SOLVER, &["file"], matrix("1\n-2\n-2\n1\n"), "the matrix is not positive definite"),
        (SOLVER, &["--max-iterations", "2"], String::new(), "no solution after 2 iterations"),
        (LAMBDA, &[r"\m.(m n)"], String::new(), "column 7: nothing binds `n`"),
        (
            PATH_TRACER,
            &["absent/a.png", "--width", "2"],
            String::new(),
            "cannot write absent/a.png",
        ),
    ];
    for (program, arguments, file, expected) in cases {
        let found = error(program, arguments, &file);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn images_are_valid() {
    for program in [
        PARTICLES,
        QUERY,
        N_BODY,
        PATH_TRACER,
        SEARCH,
        SOLVER,
        LAMBDA,
        EVEN_ODD,
        PREFIX_SUM,
        HISTOGRAM,
    ] {
        images::validate(&images::kernels(Path::new(program)));
    }
}
