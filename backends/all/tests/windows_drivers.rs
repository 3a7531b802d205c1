//! Each driver's DLL is loaded by its name, and what is wrong with it is said.
//!
//! A copy of this program runs beside mock DLLs, which Windows finds before any that is installed.

#![cfg(windows)]

use std::process::Command;
use std::{env, fs};

use sycl_backends::BACKENDS;
use sycl_time_limit::TimeLimit;

/// Each back end, its DLL, and the first function that it asks for.
const DRIVERS: [(&str, &str, &str); 4] = [
    ("cuda", "nvcuda.dll", "cuInit"),
    ("level-zero", "ze_loader.dll", "zeInit"),
    ("vulkan", "vulkan-1.dll", "vkGetInstanceProcAddr"),
    ("opencl", "OpenCL.dll", "clGetPlatformIDs"),
];

#[test]
#[ignore = "runs as a child of another test"]
fn print_reasons() {
    for backend in BACKENDS.iter().filter(|backend| backend.loads_driver) {
        eprintln!("{}: {}", backend.kind, (backend.adapters)().err().expect("no driver"));
    }
}

/// Checks that, with `dll` for every driver, each reason has what `expected` makes of its name and function.
fn assert_reasons(dll: &[u8], expected: impl Fn(&str, &str) -> String) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program.exe");
    fs::copy(env::current_exe().unwrap(), &program).unwrap();
    DRIVERS.iter().for_each(|(_, name, _)| fs::write(folder.path().join(name), dll).unwrap());
    let output = Command::new(program).args(["--ignored", "--nocapture"]).output_in_time();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    for backend in BACKENDS.iter().filter(|backend| backend.loads_driver) {
        let kind = backend.kind.to_string();
        let (_, name, function) = DRIVERS.iter().find(|driver| driver.0 == kind).unwrap();
        let reason = said.lines().find(|line| line.starts_with(&kind)).unwrap();
        assert!(reason.contains(&expected(name, function)), "{reason}");
    }
}

/// This program, marked as a DLL that has no entry point. It exports nothing.
fn empty_dll() -> Vec<u8> {
    const IMAGE_FILE_DLL: u16 = 0x2000;
    let mut image = fs::read(env::current_exe().unwrap()).unwrap();
    let header = u32::from_le_bytes(*image[0x3c..].first_chunk().unwrap()) as usize;
    let (characteristics, entry_point) = (header + 22, header + 40);
    image[characteristics + 1] |= IMAGE_FILE_DLL.to_le_bytes()[1];
    image[entry_point..][..4].fill(0);
    image
}

#[test]
fn a_missing_function_is_named() {
    assert_reasons(&empty_dll(), |_, function| function.into());
}

#[test]
fn a_missing_dependency_is_not_taken_for_a_missing_driver() {
    let mut dll = empty_dll();
    for start in 0..dll.len() {
        if dll[start..].starts_with(b"ntdll.dll") {
            dll[start] = b'x';
        }
    }
    assert_reasons(&dll, |name, _| {
        format!("does not load ({name}: a DLL that it needs is missing)")
    });
}

#[test]
fn a_damaged_dll_is_called_so() {
    assert_reasons(&[b'x'; 1000], |name, _| format!("does not load ({name}: it is damaged"));
}
