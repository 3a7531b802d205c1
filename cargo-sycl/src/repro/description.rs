//! A bundle in plain words, for a driver's maker who has never seen this project.

use sycl_abi::table::spirv::{
    PRIVATE_BYTES_CONSTANT, SCATTER_LOADS_CONSTANT, SCRATCH_CONSTANT, SCRATCH_LANES,
};
use sycl_abi::table::{ENTRY_NAME, FIRST_SPIRV_CONSTANT, ImageFormat};

use super::bundle::{Address, Buffer, Bundle, Image, Launch, Parameter};

pub(super) const FILE: &str = "README.txt";

pub(super) fn of(bundle: &Bundle) -> String {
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
        compiling(image)
    );
    text.extend(bundle.launch.as_ref().map(launching));
    text
}

fn compiling(image: &Image) -> String {
    let Image { file, local_bytes, group_size: [x, y, z], .. } = image;
    let mut text = format!(
        "The code is {file}, and its entry point is {ENTRY_NAME}. A work-group is {x} x {y} x {z},\n\
         with {local_bytes} bytes of shared memory. The kernel takes {} parameters of 64 bits.\n",
        image.parameter_count
    );
    if !image.needs.is_empty() {
        text += &format!("It uses these optional features: {}.\n", image.needs.join(", "));
    }
    if image.target == ImageFormat::Ptx.to_string() {
        return text + "\nIt is PTX for cuModuleLoadDataEx. All its shared memory is dynamic.\n";
    }
    text += "\nIt is SPIR-V. Its 32-bit specialisation constants, by id:\n\n";
    let words = local_bytes.div_ceil(8).max(1) * 2;
    text += &format!("  0  {x}\n  1  {y}\n  2  {z}\n");
    let is_shader = image.target == ImageFormat::SpirvVulkan.to_string();
    let exact = if is_shader { "fuses Fma" } else { "rounds f32 division and sqrt correctly" };
    text += &format!("  3  {words}\n  4  1 if the driver {exact}, or else 0\n");
    if is_shader {
        text += &format!("  {SCATTER_LOADS_CONSTANT}  1 on lavapipe, or else 0\n");
    }
    text.extend(
        (FIRST_SPIRV_CONSTANT..).zip(&image.constants).map(|(id, n)| format!("  {id}  {n}\n")),
    );
    if is_shader {
        text += "\nIt is a Vulkan 1.2 compute shader with no descriptors. The parameters are push\n\
                 constants from offset 0, and addresses are buffer device addresses. Before the driver\n\
                 saw it, the execution modes DenormPreserve and SignedZeroInfNanPreserve were added\n\
                 for each float width that the device supports them for. Fma became OpFmaKHR if the\n\
                 device has that, and on lavapipe each sub-group barrier became an OpMemoryBarrier.\n";
        text += &format!(
            "\nIf it has a constant {SCRATCH_CONSTANT}, that is 1 on lavapipe and elsewhere keeps its default. Where it\n\
             is 1, one more push constant is the address of memory for variables. Each invocation takes\n\
             as many bytes as constant {PRIVATE_BYTES_CONSTANT} says, with each work-group rounded up to {SCRATCH_LANES} invocations.\n"
        );
    } else {
        text += "\nIt is an OpenCL kernel whose arguments are the parameters, and which reaches unified\n\
                 shared memory indirectly. Before the driver saw it, the constants were made plain and\n\
                 LocalSize was set to the group size. With sub-groups, each group is launched as one row.\n";
    }
    text
}

fn launching(launch: &Launch) -> String {
    let mut text = String::from("\nALLOCATE\n\nEach buffer is aligned to 256 bytes.\n\n");
    text.extend(launch.buffers.iter().enumerate().map(|(index, it)| allocating(index, it)));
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

fn allocating(index: usize, buffer: &Buffer) -> String {
    let kind = if buffer.mapped { "host-visible" } else { "device" };
    let before = buffer.before.as_deref().unwrap_or("zeros");
    let mut text =
        format!("  buffer {index}: {} bytes of {kind} memory, holding {before}", buffer.bytes);
    text.extend(buffer.after.iter().map(|after| format!(", and afterwards {after}")));
    for held in &buffer.addresses {
        text += &format!("\n    at byte {}, store {}", held.at, address(&held.address));
    }
    text + "\n"
}

fn address(&Address { buffer, offset }: &Address) -> String {
    let plus = if offset == 0 { String::new() } else { format!(" plus {offset}") };
    format!("the address of buffer {buffer}{plus}")
}
