//! The images in this very binary.

use std::sync::Arc;

use sycl_abi::features::DeviceFeature;
use sycl_abi::table::{Image, ImageFormat};
use sycl_tests::images::{self, own_images_of, spirv_instructions};
use sycl_tests::ptx;

#[test]
fn all_pass_their_validators() {
    images::validate_own();
}

#[test]
fn a_second_entry_to_a_loop_of_barriers_is_found() {
    let entries = |start: &str, body: &str| {
        let text = format!("{{\n{start}\nA:\n{body}\nB:\n@%p1 bra A;\nret;\n}}");
        ptx::irreducible_loop_with_barrier(&text).map(|entries| entries.len())
    };
    let table = "T: .branchtargets\nA,\nB;\nbrx.idx %r1, T;";
    assert_eq!(entries("@%p2 bra B;", "bar.sync 0;"), Some(2));
    assert_eq!(entries(table, "bar.sync 0;"), Some(2));
    assert_eq!(entries("bra.uni B;", "bar.sync 0;"), None);
    assert_eq!(entries(table, "add.s32 %r1, %r1, 1;"), None);
}

#[test]
#[ignore = "takes minutes, and needs `ocloc` from Intel's compute runtime"]
fn all_compile_for_intel_gpus() {
    images::compile_for_intel_gpus(&images::own_kernels());
}

#[test]
fn a_fence_reaches_the_image() {
    const OP_MEMORY_BARRIER: u16 = 225;
    for image in own_images_of("atomics::publish") {
        let found = match image.format {
            ImageFormat::Ptx => String::from_utf8_lossy(&image.code).contains("fence.sc"),
            ImageFormat::SpirvVulkan | ImageFormat::SpirvKernel => {
                spirv_instructions(&image.code).any(|(op, _)| op == OP_MEMORY_BARRIER)
            }
            // LLVM chooses among several instructions for it.
            ImageFormat::Cpu(_) => continue,
        };
        assert!(found, "no fence in the {} image", image.format);
    }
}

#[test]
fn functions_of_f32_need_no_f64_and_no_stack() {
    for image in [own_images_of("accuracy::all_of_f32"), own_images_of("midpoints_of_f32")].concat()
    {
        let text = String::from_utf8_lossy(&image.code);
        assert!(!image.needs.contains(DeviceFeature::Float64));
        assert!(
            image.format != ImageFormat::Ptx || !text.contains("f64") && !text.contains(".local")
        );
    }
}

/// Apple's GPUs have neither. A map of pairs has a kernel with 64-bit atomics, and another for such devices.
#[test]
fn no_f64_and_no_64_bit_atomic_is_needed_unasked() {
    use DeviceFeature::{Float64, GlobalAtomics64, LocalAtomics64};
    let subjects = [
        "sycl::",
        "Queue::iter",
        "::iterators::",
        "::reductions::",
        "::printing::",
        "::text::",
        "::integers::",
        "::math::",
    ];
    let kernels = images::own_kernels();
    for subject in subjects {
        let asks = |name: &str| ["f64", "a_map_of_pairs"].iter().any(|word| name.contains(word));
        let chosen: Vec<_> =
            kernels.iter().filter(|it| it.name.contains(subject) && !asks(&it.name)).collect();
        assert!(kernels.is_empty() || !chosen.is_empty(), "no kernel is named after `{subject}`");
        for kernel in chosen {
            let images = kernel.variants.iter().flat_map(|variant| &variant.images);
            let mut needs = images.flat_map(|image| image.needs.iter());
            let need =
                needs.find(|need| matches!(need, Float64 | GlobalAtomics64 | LocalAtomics64));
            assert_eq!(need, None, "{}", kernel.name);
        }
    }
}

#[test]
fn only_a_relaxed_kernel_divides_approximately_in_ptx() {
    for (path, relaxed) in [("fast::a_relaxed_kernel", true), ("accuracy::all_of_f32", false)] {
        for image in own_images_of(path).iter().filter(|image| image.format == ImageFormat::Ptx) {
            let ptx = String::from_utf8_lossy(&image.code);
            assert_eq!([ptx.contains("div.approx"), ptx.contains("sqrt.approx")], [relaxed; 2]);
        }
    }
}

#[test]
fn a_constant_table_is_not_copied_for_each_item() {
    for image in own_images_of("memory::a_large_table_indexed_at_run_time") {
        match image.format {
            ImageFormat::Ptx => assert!(!String::from_utf8_lossy(&image.code).contains(".local")),
            ImageFormat::SpirvVulkan | ImageFormat::SpirvKernel | ImageFormat::Cpu(_) => {
                assert!(image.constants.len() >= 4096 * 4 && image.code.len() < 4096 * 4);
            }
        }
    }
}

#[test]
fn all_images_share_one_copy_of_a_constant_table() {
    let images = own_images_of("memory::a_large_table_indexed_at_run_time");
    let largest = |image: &Image| image.constants.parts.iter().max_by_key(|it| it.len()).cloned();
    let tables: Vec<_> = images.into_iter().map(|image| largest(image).unwrap()).collect();
    // The reader makes one allocation for each part that the binary stores.
    assert!(tables.iter().all(|it| it.len() >= 4096 * 4 && Arc::ptr_eq(it, &tables[0])));
}
