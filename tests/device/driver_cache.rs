//! Kernels that a driver compiled for one process serve the next.

use std::fs;

use sycl::{BackendKind, DeviceType};
use sycl_tests::prelude::*;
use sycl_tests::{child, library};

#[test]
#[ignore = "runs as a child of another test"]
fn divide() -> sycl::Result<()> {
    let values = Buffer::from_slice(&[6, 9]);
    library::divide(&Queue::new()?, &values, 3)?;
    assert_holds(&values, [2, 3])
}

#[test]
fn an_entry_is_reused_and_a_damaged_one_is_replaced() {
    on_each_device(|queue| {
        let (device, folder) = (queue.device(), tempfile::tempdir().unwrap());
        let variables =
            [("SYCL_DEVICE", &*device.selector()), ("SYCL_CACHE", folder.path().to_str().unwrap())];
        let run = || {
            assert_eq!(child::run_with("driver_cache::divide", &variables).stderr, "");
            fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
        };
        let first = run();
        // CUDA and PoCL have their own caches. Of the devices that are processors, only OpenCL's give binaries.
        let is_processor = device.device_type() == DeviceType::Cpu;
        if device.backend() == BackendKind::Cuda
            || device.driver().contains("PoCL")
            || is_processor && device.backend() != BackendKind::OpenCl
        {
            return Ok(());
        }
        let [file] = &first[..] else { panic!("the entries are {first:?}") };
        // An entry that is written again is another file, which the link does not lead to.
        let (elsewhere, whole) = (tempfile::tempdir().unwrap(), fs::read(file).unwrap());
        let link = elsewhere.path().join("link");
        fs::hard_link(file, &link).unwrap();
        assert_eq!(run(), first);

        let half = &whole[..whole.len() / 2];
        fs::write(&link, half).unwrap();
        assert!(fs::read(file).unwrap() == half, "the entry was not reused");
        assert_eq!(run(), first);
        assert!(fs::read(file).unwrap() != half, "the entry was not replaced");
        Ok(())
    });
}
