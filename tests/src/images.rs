//! Reads the kernel images in a binary, and passes them to the vendors' validators.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use object::{Object, ObjectSection};
use rayon::prelude::*;
use sycl_abi::features::DeviceFeature;
use sycl_abi::table::{self, Image, ImageFormat, Kernel, Table, Variant, spirv};
use sycl_time_limit::TimeLimit;

use crate::{ptx, skip};

/// The kernels in `binary`. That there are none is a skip, and a failure in CI.
pub fn kernels(binary: &Path) -> Vec<Kernel> {
    let bytes = fs::read(binary).unwrap_or_else(|error| panic!("{}: {error}", binary.display()));
    let file = object::File::parse(&*bytes).expect("an executable or a library");
    let section = table::SECTIONS.iter().find_map(|name| file.section_by_name(name));
    let data = section.map_or(&[][..], |section| section.data().expect("a readable section"));
    let table = Table::parse(data).expect("an image table");
    let kernels: Vec<_> = table.kernels().collect::<Result<_, _>>().expect("decodable kernels");
    if kernels.is_empty() {
        skip::missing(&format!("the images of {}: use `cargo sycl test`", binary.display()));
    }
    for kernel in &kernels {
        // Only some formats can use matrix units. All share the guarded variants, and have the last.
        let images = |is_guarded| {
            let variants = kernel.variants.iter().filter(|it| it.guard.is_some() == is_guarded);
            let images = variants.flat_map(|variant| &variant.images);
            images.filter(|image| !image.needs.has_fallback()).collect::<Vec<_>>()
        };
        let has_all = |images: &[&Image]| {
            table.formats().iter().all(|&it| images.iter().any(|image| image.format == it))
        };
        let [guarded, general] = [true, false].map(images);
        assert!(has_all(&general), "{} lacks an image", kernel.name);
        assert!(guarded.is_empty() || has_all(&guarded), "{} lacks a guarded image", kernel.name);
    }
    kernels
}

/// The kernels in the running binary.
pub fn own_kernels() -> Vec<Kernel> {
    kernels(&env::current_exe().expect("the path of this binary"))
}

/// Every image of the running binary's kernel whose name holds `path`; none if it has no images.
pub fn own_images_of(path: &str) -> Vec<&'static Image> {
    static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(own_kernels);
    let kernel = KERNELS.iter().find(|kernel| kernel.name.contains(path));
    assert!(kernel.is_some() || KERNELS.is_empty(), "no kernel is named after `{path}`");
    kernel.iter().flat_map(|kernel| &kernel.variants).flat_map(|variant| &variant.images).collect()
}

/// The opcode and the operands of each instruction of a SPIR-V module.
pub fn spirv_instructions(code: &[u8]) -> impl Iterator<Item = (u16, Vec<u32>)> {
    const HEADER: usize = 5;
    let mut words = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).skip(HEADER);
    std::iter::from_fn(move || {
        let first = words.next()?;
        Some((first as u16, words.by_ref().take((first >> 16) as usize - 1).collect()))
    })
}

/// [`validate`] for the running binary.
pub fn validate_own() {
    validate(&own_kernels());
}

/// Checks every SPIR-V image with `spirv-val` and every PTX image with `ptxas`, both from `PATH`, and that
/// no loop in PTX has [what can hang a GPU](ptx::irreducible_loop_with_barrier).
pub fn validate(kernels: &[Kernel]) {
    let validators: [(_, _, _, &[_]); _] = [
        (ImageFormat::SpirvVulkan, false, "spirv-val", &["--target-env", "vulkan1.2"]),
        (ImageFormat::SpirvKernel, false, "spirv-val", &["--target-env", "spv1.3"]),
        (ImageFormat::Ptx, false, "ptxas", &["-arch=sm_75", "-o", "kernel.cubin"]),
        (ImageFormat::Ptx, true, "ptxas", &["-arch=sm_90a", "-o", "kernel.cubin"]),
    ];
    let failures = validators.into_iter().flat_map(|(format, is_recent, tool, arguments)| {
        let mut images = kernels.iter().flat_map(|it| &it.variants).flat_map(|it| &it.images);
        if !kernels.is_empty() && images.all(|image| image.format != format) {
            skip::missing(&format!("the validation of `{format}` images, since none was built"));
        }
        errors_from(kernels, tool, arguments, false, |image| {
            let needs = [DeviceFeature::Sm90a, DeviceFeature::Bf16Matrices];
            image.format == format && needs.iter().any(|&it| image.needs.contains(it)) == is_recent
        })
    });
    assert_none(failures.chain(kernels.iter().filter_map(irreducible_ptx)).collect());
}

fn irreducible_ptx(kernel: &Kernel) -> Option<String> {
    let images = kernel.variants.iter().flat_map(|variant| &variant.images);
    images.filter(|image| image.format == ImageFormat::Ptx).find_map(|image| {
        let text = str::from_utf8(&image.code).expect("PTX is text");
        let entries = ptx::irreducible_loop_with_barrier(text)?;
        Some(format!("{}: a loop with a barrier has the entries {entries:?}", kernel.name))
    })
}

/// Compiles every Kernel-flavour image with `ocloc`, from `PATH`, for an integrated, an Arc and a
/// data-centre GPU of Intel's. Only the last has `f64`, and divides exactly.
pub fn compile_for_intel_gpus(kernels: &[Kernel]) {
    assert!(is_installed("ocloc"), "`ocloc` is not on PATH");
    let failures = ["tgllp", "dg2", "pvc"].into_iter().flat_map(|gpu| {
        let (is_data_centre, large) = (gpu == "pvc", "-ze-opt-greater-than-4GB-buffer-required");
        let exact = format!("{large} -ze-fp32-correctly-rounded-divide-sqrt");
        let flags = if is_data_centre { &exact } else { large };
        let arguments = ["compile", "-spirv_input", "-options", flags, "-device", gpu, "-file"];
        errors_from(kernels, "ocloc", &arguments, is_data_centre, |image| {
            image.format == ImageFormat::SpirvKernel
                && (is_data_centre || !image.needs.contains(DeviceFeature::Float64))
        })
    });
    assert_none(failures.collect());
}

fn assert_none(failures: Vec<String>) {
    assert!(failures.is_empty(), "{} images are invalid:\n{}", failures.len(), failures.join("\n"));
}

/// The errors that `tool` reports for the `wanted` images, specialised for a driver with or without
/// `exact` division.
fn errors_from(
    kernels: &[Kernel],
    tool: &str,
    arguments: &[&str],
    exact: bool,
    wanted: impl Fn(&Image) -> bool,
) -> Vec<String> {
    let mut images = Vec::new();
    for kernel in kernels {
        for (index, variant) in kernel.variants.iter().enumerate() {
            let chosen = variant.images.iter().filter(|image| wanted(image));
            images.extend(chosen.map(|image| (kernel, index, variant, image)));
        }
    }
    if images.is_empty() || !is_installed(tool) {
        return Vec::new();
    }
    let errors_from = images.par_iter().filter_map(|&(kernel, index, variant, image)| {
        let complaint = error_for(&specialised(variant, image, exact), tool, arguments)?;
        Some(format!("{}, variant {index}, {}:\n{complaint}", kernel.name, image.format))
    });
    errors_from.collect()
}

fn is_installed(tool: &str) -> bool {
    let probe = Command::new(tool).arg("--version").output();
    let absent = probe.is_err_and(|error| error.kind() == ErrorKind::NotFound);
    if absent {
        skip::missing(&format!("validation with `{tool}`, which is not on PATH"));
    }
    !absent
}

/// The code that a driver is given for some launch.
fn specialised(variant: &Variant, image: &Image, exact: bool) -> Vec<u8> {
    // Some of Hopper's values are flags in its instructions.
    let value = if image.needs.contains(DeviceFeature::Sm90a) { 1 } else { 16 };
    let (group_size, values) = ([16, 4, 2], vec![value; variant.specialised.len()]);
    match image.format {
        ImageFormat::Ptx => {
            let ptx = str::from_utf8(&image.code).expect("PTX is text");
            table::specialise_ptx(ptx, group_size, &values).into_bytes()
        }
        ImageFormat::SpirvVulkan | ImageFormat::Cpu(_) => image.code.clone(),
        ImageFormat::SpirvKernel => {
            let (local_bytes, specialised) = (variant.local_bytes + 1024, &values[..]);
            let constants = spirv::Constants {
                group_size,
                launched_size: group_size,
                sub_group_size: spirv::KERNEL_SUB_GROUP_SIZE,
                local_bytes,
                exact,
                specialised,
            };
            let words = spirv::specialise_kernel(&image.code, &constants).expect("a whole image");
            words.into_iter().flat_map(u32::to_le_bytes).collect()
        }
    }
}

fn error_for(code: &[u8], tool: &str, arguments: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("image"), code).expect("room in the temporary folder");
    let output =
        Command::new(tool).args(arguments).arg("image").current_dir(&folder).output_in_time();
    let captured = [output.stdout, output.stderr].concat();
    let captured = String::from_utf8_lossy(&captured);
    (!output.status.success())
        .then(|| format!("{tool} {}: {}\n{captured}", arguments.join(" "), output.status))
}
