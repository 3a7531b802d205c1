//! Finds the section in which `cargo sycl` puts the images. This is all that the runtime knows of ELF.

/// Makes the section exist in a binary that plain `cargo` built. It must be named as
/// [`SECTION`](sycl_abi::table::SECTION) is.
#[used]
#[unsafe(link_section = "sycl_images")]
static PLACEHOLDER: u8 = 0;

// The linker defines these in each executable or shared library, for its own section.
unsafe extern "C" {
    static __start_sycl_images: u8;
    static __stop_sycl_images: u8;
}

/// The section of the executable or shared library that this code is in.
pub(super) fn contents() -> &'static [u8] {
    // A linker takes an object from a library only if something refers to it.
    std::hint::black_box(&PLACEHOLDER);
    let start = (&raw const __start_sycl_images).expose_provenance();
    let stop = (&raw const __stop_sycl_images).addr();
    // SAFETY: the two symbols bound a section that is mapped for good and that nothing writes.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), stop - start) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_section_is_the_one_that_the_link_step_fills() {
        assert_eq!(sycl_abi::table::SECTION, "sycl_images");
        assert!(contents().as_ptr_range().contains(&&raw const PLACEHOLDER));
    }
}
