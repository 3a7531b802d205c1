//! Kernels that a driver compiled for one process serve the next.

use std::fs;
use std::os::unix::fs::MetadataExt;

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
        // An entry that is written again is another inode.
        let run = || {
            assert_eq!(child::run_with("driver_cache::divide", &variables).stderr, "");
            let entries = fs::read_dir(&folder).unwrap().map(Result::unwrap);
            entries.map(|it| (it.path(), it.metadata().unwrap().ino())).collect::<Vec<_>>()
        };
        let first = run();
        // CUDA has its own cache. Of the devices that are processors, only OpenCL's give binaries.
        let is_processor = device.device_type() == DeviceType::Cpu;
        if device.backend() == BackendKind::Cuda
            || is_processor && device.backend() != BackendKind::OpenCl
        {
            return Ok(());
        }
        let [(file, _)] = &first[..] else { panic!("the entries are {first:?}") };
        assert_eq!(run(), first);

        let whole = fs::read(file).unwrap();
        fs::write(file, &whole[..whole.len() / 2]).unwrap();
        let replaced = run();
        assert!(replaced.len() == 1 && replaced != first, "{replaced:?}");
        Ok(())
    });
}
