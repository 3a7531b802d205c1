//! Writes a bundle's `README.txt`, which tells a driver's vendor how to run the launch without this
//! project.

use sycl_abi::table::ENTRY_NAME;

use super::bundle::{Address, Buffer, Bundle, Image, Launch, Parameter};
use crate::formats::{Replay, Specialisation};

pub(super) const FILE: &str = "README.txt";

pub(super) fn of(bundle: &Bundle, replay: &Replay) -> String {
    let Bundle { kernel, device, image, written_by, .. } = bundle;
    let place = kernel.location.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
    let result = match (&bundle.failure, &bundle.launch) {
        (None, _) => "The launch finished. The files *.after hold what it wrote.".into(),
        (Some(failure), Some(_)) => format!("The launch failed: {failure}"),
        (Some(failure), None) => format!("The image was not compiled: {failure}"),
    };
    let mut text = format!(
        "One compute kernel, as a program gave it to its driver. Recorded by {written_by}.\n\n\
         Kernel  {}{place}\nDevice  {}\nDriver  {}\n\n{result}\n\n\
         To run it again and compare the results:  cargo sycl replay THIS-FOLDER\n\
         That needs only the executable cargo-sycl. To do without it, follow the steps below.\n\n\
         COMPILE\n\n{}",
        kernel.name,
        device.name,
        device.driver,
        compile_section(image, replay)
    );
    text.extend(bundle.launch.as_ref().map(launch_section));
    text
}

fn compile_section(image: &Image, replay: &Replay) -> String {
    let Image { file, local_bytes, group_size: [x, y, z], .. } = image;
    let mut text = format!(
        "The code is {file}, and its entry point is {ENTRY_NAME}. A work-group is {x} x {y} x {z},\n\
         with {local_bytes} bytes of shared memory. The kernel takes {} parameters of 64 bits.\n",
        image.parameter_count
    );
    if !image.needs.is_empty() {
        text += &format!("It uses these optional features: {}.\n", image.needs.join(", "));
    }
    let launch = Specialisation {
        group_size: image.group_size,
        local_bytes: *local_bytes,
        constants: &image.constants,
    };
    text + "\n" + &(replay.describe)(&launch)
}

fn launch_section(launch: &Launch) -> String {
    let mut text = String::from("\nALLOCATE\n\nEach buffer is aligned to 256 bytes.\n\n");
    text.extend(launch.buffers.iter().enumerate().map(|(index, it)| buffer_line(index, it)));
    let [x, y, z] = launch.groups;
    text += &format!("\nLAUNCH\n\nLaunch {x} x {y} x {z} work-groups with these parameters:\n\n");
    for (index, parameter) in launch.parameters.iter().enumerate() {
        text += &match parameter {
            Parameter::Number(number) => format!("  {index}  {number:#x}\n"),
            Parameter::Address(place) => format!("  {index}  {}\n", address(place)),
        };
    }
    text
}

fn buffer_line(index: usize, buffer: &Buffer) -> String {
    let kind = if buffer.mapped { "host-visible" } else { "device" };
    let before = buffer.before.as_deref().unwrap_or("zeros");
    let mut text =
        format!("  buffer {index}: {} bytes of {kind} memory, holding {before}", buffer.bytes);
    text.extend(buffer.after.iter().map(|after| format!(", and afterwards {after}")));
    for relocation in &buffer.addresses {
        text += &format!("\n    at byte {}, store {}", relocation.at, address(&relocation.address));
    }
    text + "\n"
}

fn address(&Address { buffer, offset }: &Address) -> String {
    let plus = if offset == 0 { String::new() } else { format!(" plus {offset}") };
    format!("the address of buffer {buffer}{plus}")
}
