//! Listing and choosing devices.

use sycl_tests::child;
use sycl_tests::devices::under_test;
use sycl_tests::prelude::*;

#[test]
fn a_device_describes_itself() {
    on_each_device(|queue| {
        let device = queue.device();
        assert!(Device::all().contains(device));
        assert!(!device.name().trim().is_empty());
        assert!(device.max_work_group_size() >= 128);
        assert!(device.local_mem_size() >= (16 << 10) - 128);
        Ok(())
    });
}

/// What the default queue is in a process with this `SYCL_DEVICE`, or the error.
fn choice(variable: Option<&str>) -> String {
    let said = child::run("devices::report_the_choice", variable).stdout;
    let choice = said.split_once("<<").and_then(|(_, rest)| rest.rsplit_once(">>"));
    choice.expect("a choice").0.into()
}

#[test]
#[ignore = "runs as a child of other tests"]
fn report_the_choice() {
    let outcome = Queue::new().and_then(|queue| {
        let values = Buffer::from_slice(&[6, 9]);
        sycl_tests::library::divide(&queue, &values, 3)?;
        assert_holds(&values, [2, 3])?;
        Ok(format!("{} {}", queue.device().selector(), queue.device().name()))
    });
    match outcome {
        Ok(device) => println!("<<{device}>>"),
        Err(error) => println!("<<nothing: {:?}: {error}>>", error.kind()),
    }
}

#[test]
fn the_variable_chooses_by_back_end_index_or_name() {
    let choose = |name: &str| choice(Some(name));
    for device in under_test() {
        let (selector, backend) = (device.selector(), device.backend().to_string());
        assert_eq!(choose(&selector), format!("{selector} {}", device.name()));
        assert!(choose(&backend.to_uppercase()).starts_with(&format!("{backend}:")));
        let part: String = device.name().chars().skip(1).collect();
        assert!(choose(&part.to_uppercase()).ends_with(&part), "by the name `{part}`");
    }
}

#[test]
fn asking_for_an_absent_device_is_an_error_that_lists_the_devices() {
    let present: Vec<_> = Device::all().iter().map(|device| device.backend().to_string()).collect();
    let backends = ["cuda", "vulkan", "level-zero", "opencl"];
    let absent = backends.into_iter().filter(|name| !present.iter().any(|other| other == name));
    for name in absent.chain(["no such device", "host:1", "vulkan:99", "cuda:x"]) {
        let said = choice(Some(name));
        assert!(said.starts_with("nothing: NoDevice") && said.contains(name), "{name}: {said}");
        // Naming a back end loads no other driver, not even to list its devices.
        let is_listed = |device: &Device| {
            let backend = device.backend().to_string();
            name.contains(' ')
                || name.starts_with(&backend) && name != "cuda:x"
                || backend == "host"
        };
        for device in Device::all().into_iter().filter(is_listed) {
            assert!(said.contains(device.name()), "{name}: {said}");
        }
    }
}

#[test]
fn the_default_is_a_device_that_the_binary_can_run_on() {
    let said = choice(None);
    assert!(!said.starts_with("nothing"), "{said}");
}

#[test]
fn an_instruction_set_is_chosen_by_the_name_of_its_target() -> sycl::Result<()> {
    for device in Device::all().iter().filter(|it| it.backend() == sycl::BackendKind::Cpu) {
        let set = device.name().rsplit(' ').next().unwrap().to_lowercase().replace('-', "");
        // Otherwise a driver that has the set in its device's name comes first.
        if device.has_images() {
            assert_eq!(&Device::select(&set)?, device);
        }
        assert_eq!(&Device::select(&format!("cpu-{set}"))?, device);
    }
    Ok(())
}
