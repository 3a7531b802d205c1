//! Runs each example on every device, as a user would, and checks what it prints and writes.

mod programs;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use image::{GrayImage, Luma, Rgb, RgbImage};
use sycl_tests::images;
use sycl_tests::prelude::*;
use sycl_time_limit::TimeLimit;

const FILTER: &str = env!("CARGO_BIN_EXE_filter");
const VECTOR_ADD: &str = env!("CARGO_BIN_EXE_vector-add");
const REDUCTION: &str = env!("CARGO_BIN_EXE_hierarchical-reduction");
const MATRIX_PRODUCTS: [&str; 2] =
    [env!("CARGO_BIN_EXE_matrix-product"), env!("CARGO_BIN_EXE_hierarchical-matrix-product")];

fn run(example: &str, device: &str, folder: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new(example);
    command.args(arguments).env("SYCL_DEVICE", device).current_dir(folder).output_in_time()
}

/// What a successful run prints after the name of its device.
fn printed(example: &str, queue: &Queue, folder: &Path, arguments: &[&str]) -> String {
    let output = run(example, &queue.device().selector(), folder, arguments);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success(), "{}", output.status);
    let stdout = String::from_utf8(output.stdout).unwrap();
    let (device, rest) = stdout.split_once('\n').unwrap();
    assert_eq!(device, format!("device: {}", queue.device().name()));
    rest.into()
}

fn prints(example: &str, expected: &str) {
    on_each_device(|queue| {
        assert_eq!(printed(example, queue, Path::new("."), &[]), expected);
        Ok(())
    });
}

#[test]
fn vector_add() {
    prints(VECTOR_ADD, "a + b = [0.5, 1.5, ..., 999999.5]\ntotal: 500000000000\n");
}

#[test]
fn hierarchical_reduction() {
    prints(REDUCTION, "1 + 2 + ... + 1000000 = 500000500000\n");
}

#[test]
fn matrix_products() {
    MATRIX_PRODUCTS.into_iter().for_each(|example| prints(example, &matrix_product()));
}

#[test]
#[ignore = "needs a CUDA device and cuBLAS"]
fn cublas() -> sycl::Result<()> {
    let queue = Queue::on(&Device::select("cuda")?)?;
    assert_eq!(
        printed(env!("CARGO_BIN_EXE_cublas"), &queue, Path::new("."), &[]),
        matrix_product()
    );
    Ok(())
}

#[test]
fn split_stencil() {
    on_each_device(|queue| {
        let device = queue.device().selector();
        let bands = [&*device, "host", &*device];
        let text = printed(env!("CARGO_BIN_EXE_split-stencil"), queue, Path::new("."), &bands);
        assert_eq!(text, "bands: 3\ncentre: 88.928\nthe same as on one device: true\n");
        Ok(())
    });
}

fn matrix_product() -> String {
    const N: usize = 256;
    let element = |i: usize| -> usize {
        (0..N).map(|k| ((i / N * N + k) % 7) * ((k * N + i % N) % 11)).sum()
    };
    let first_row = [0, 1, 2, 3].map(|column| element(column) as f32);
    let total: usize = (0..N * N).map(element).sum();
    format!("first row: {first_row:?} ...\ntotal: {total}\n")
}

/// The filter without tiles, and without separating the two directions.
fn filter_plainly(picture: &RgbImage) -> GrayImage {
    let weights = (-4..).zip([1, 8, 28, 56, 70, 56, 28, 8, 1]);
    let (width, height) = picture.dimensions();
    let grey = |x: u32, y: u32| {
        let [r, g, b] = picture[(x.min(width - 1), y.min(height - 1))].0.map(u32::from);
        (77 * r + 150 * g + 29 * b + 128) >> 8
    };
    GrayImage::from_fn(width, height, |x, y| {
        let mut sum = 0;
        for (dy, vertical) in weights.clone() {
            for (dx, horizontal) in weights.clone() {
                let value = grey(x.saturating_add_signed(dx), y.saturating_add_signed(dy));
                sum += vertical * horizontal * value;
            }
        }
        Luma([((sum + (1 << 15)) >> 16) as u8])
    })
}

#[test]
fn filter_matches_a_plain_version() {
    let folder = tempfile::tempdir().unwrap();
    let cases =
        [("dot.png", 1, 1), ("tile.png", 16, 16), ("a b.png", 131, 47), ("tall.jpg", 3, 70)];
    for (name, width, height) in cases {
        let noise = |x: u32, y: u32| (x * 7919 + y * y * 104_729 + 200).wrapping_mul(2_654_435_761);
        let picture = RgbImage::from_fn(width, height, |x, y| {
            Rgb([8, 16, 24].map(|s| (noise(x, y) >> s) as u8))
        });
        picture.save(folder.path().join(name)).unwrap();
        let expected = filter_plainly(&image::open(folder.path().join(name)).unwrap().into_rgb8());
        on_each_device(|queue| {
            let output = folder.path().join("out.png");
            let said = printed(FILTER, queue, folder.path(), &[name, "out.png"]);
            assert!(said.starts_with("time: "), "{said}");
            assert!(
                said.ends_with(&format!("{width} x {height} pixels\nwrote out.png\n")),
                "{said}"
            );
            let found = image::open(&output).unwrap().into_luma8();
            fs::remove_file(output).unwrap();
            assert_eq!(found.dimensions(), (width, height));
            assert_same(&found, expected.iter().copied());
            Ok(())
        });
    }
}

#[test]
fn filter_makes_its_own_picture() {
    on_each_device(|queue| {
        let folder = tempfile::tempdir().unwrap();
        printed(FILTER, queue, folder.path(), &[]);
        let found = image::open(folder.path().join("filtered.png")).unwrap().into_luma8();
        assert_eq!(found.dimensions(), (800, 600));
        // The middle of the bright disc, and of the dark ring round it.
        assert_eq!([found[(400, 300)], found[(455, 300)]], [Luma([223]), Luma([40])]);
        Ok(())
    });
}

#[test]
fn filter_explains_bad_input() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    RgbImage::new(40, 40).save(path("good.png")).unwrap();
    fs::write(path("cut.png"), &fs::read(path("good.png")).unwrap()[..40]).unwrap();
    fs::write(path("notes.txt"), "no picture").unwrap();
    let cases: [(&str, &[&str], &str); 6] = [
        ("host", &["absent.png"], "cannot read absent.png"),
        ("host", &["cut.png"], "cannot read cut.png"),
        ("host", &["notes.txt"], "cannot read notes.txt as PNG or JPEG"),
        ("host", &["good.png", "absent/out.png"], "cannot write absent/out.png"),
        ("host", &["a", "b", "c"], "usage: filter"),
        ("no such device", &["good.png"], "no such device"),
    ];
    for (device, arguments, message) in cases {
        let output = run(FILTER, device, folder.path(), arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{stderr}");
        assert!(stderr.starts_with("error: ") && stderr.contains(message), "{stderr}");
    }
    assert!(!path("filtered.png").exists());
}

#[test]
fn images_are_valid() {
    for example in [FILTER, VECTOR_ADD, REDUCTION].into_iter().chain(MATRIX_PRODUCTS) {
        images::validate(&images::kernels(Path::new(example)));
    }
}
