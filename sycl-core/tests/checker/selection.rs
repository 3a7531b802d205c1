//! What `SYCL_CHECK` does to the choice of a device.

use sycl::BackendKind;
use sycl::prelude::*;

use crate::{checked, in_children};

#[test]
fn the_host_is_the_only_device() {
    checked(|queue| {
        assert_eq!(queue.device().backend(), BackendKind::Host);
        assert_eq!(Device::all(), [queue.device().clone()]);
        let error = Device::select("vulkan").unwrap_err().to_string();
        assert!(error.contains("SYCL_CHECK runs kernels on the host alone"), "{error}");
        Ok(())
    });
}

#[test]
fn an_unknown_level_is_an_error() {
    in_children(&["yes"], |_| {
        let error = Queue::new().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert!(error.to_string().starts_with("SYCL_CHECK is \"yes\": set it to `1`"), "{error}");
        Ok(())
    });
}

#[test]
fn zero_and_nothing_do_not_check() {
    in_children(&["0", ""], |_| {
        let cell = Buffer::<u32>::zeroed(1);
        Queue::on(&Device::select("host")?)?.submit(|h| {
            let cell = h.write(&cell);
            h.parallel_for(9, move |_| cell.set(0, 1))
        })?;
        assert_eq!(cell.get(0)?, 1);
        Ok(())
    });
}
