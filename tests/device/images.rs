//! The images in this very binary.

use std::sync::LazyLock;

use sycl_abi::table::{Image, ImageFormat, Kernel};
use sycl_tests::images;

static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(images::own_kernels);

/// Every image of the kernel whose name holds `path`; none if the binary has no images.
fn images_of(path: &str) -> Vec<&'static Image> {
    let kernel = KERNELS.iter().find(|kernel| kernel.name.contains(path));
    assert!(kernel.is_some() || KERNELS.is_empty(), "no kernel is named after `{path}`");
    kernel.iter().flat_map(|kernel| &kernel.variants).flat_map(|variant| &variant.images).collect()
}

fn spirv_opcodes(code: &[u8]) -> impl Iterator<Item = u16> {
    const HEADER: usize = 20;
    let mut rest = &code[HEADER..];
    std::iter::from_fn(move || {
        let &[a, b, c, d] = rest.first_chunk()?;
        rest = &rest[4 * usize::from(u16::from_le_bytes([c, d]))..];
        Some(u16::from_le_bytes([a, b]))
    })
}

#[test]
fn all_pass_their_validators() {
    images::validate(&KERNELS);
}

#[test]
fn a_fence_reaches_the_image() {
    const OP_MEMORY_BARRIER: u16 = 225;
    for image in images_of("atomics::publish") {
        let found = match image.format {
            ImageFormat::Ptx => String::from_utf8_lossy(&image.code).contains("fence.sc"),
            ImageFormat::SpirvVulkan => {
                spirv_opcodes(&image.code).any(|op| op == OP_MEMORY_BARRIER)
            }
        };
        assert!(found, "no fence in the {} image", image.format);
    }
}

#[test]
fn a_constant_table_is_not_copied_for_each_item() {
    for image in images_of("memory::a_large_table_indexed_at_run_time") {
        match image.format {
            ImageFormat::Ptx => assert!(!String::from_utf8_lossy(&image.code).contains(".local")),
            ImageFormat::SpirvVulkan => {
                assert!(image.constants.len() >= 4096 * 4 && image.code.len() < 4096 * 4);
            }
        }
    }
}
