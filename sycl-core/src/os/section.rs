//! Finds the section in which `cargo sycl` puts the images. This is all that the runtime knows of object files.
//!
//! The names here must be those of [`SECTIONS`](sycl_abi::table::SECTIONS).

/// Makes the section exist in a binary that plain `cargo` built.
#[used]
#[cfg_attr(windows, unsafe(link_section = ".syclimg$m"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__TEXT,__sycl_images"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = "sycl_images"))]
static PLACEHOLDER: u8 = 0;

// Each executable or shared library has its own pair of these.
cfg_select! {
    windows => {
        // The linker sorts the parts of a section by what follows the `$`, and may put zeros between them.
        #[unsafe(link_section = ".syclimg$a")]
        static START: u8 = 0;
        #[unsafe(link_section = ".syclimg$z")]
        static END: u8 = 0;
    }
    target_vendor = "apple" => {
        // The first byte keeps LLVM from adding an underscore.
        unsafe extern "C" {
            #[link_name = "\x01section$start$__TEXT$__sycl_images"]
            static START: u8;
            #[link_name = "\x01section$end$__TEXT$__sycl_images"]
            static END: u8;
        }
    }
    _ => {
        unsafe extern "C" {
            #[link_name = "__start_sycl_images"]
            static START: u8;
            #[link_name = "__stop_sycl_images"]
            static END: u8;
        }
    }
}

/// The section of the executable or shared library that this code is in.
pub(crate) fn contents() -> &'static [u8] {
    // A linker takes an object from a library only if something refers to it.
    std::hint::black_box(&PLACEHOLDER);
    // LLVM must not take the section for the one byte that it knows to be at its start.
    let start = std::hint::black_box((&raw const START).expose_provenance());
    let end = (&raw const END).addr();
    // SAFETY: the two symbols bound a section that is mapped for good and that nothing writes.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), end - start) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_section_is_the_one_that_the_link_step_fills() {
        assert_eq!(sycl_abi::table::SECTIONS, ["sycl_images", ".syclimg", "__sycl_images"]);
        assert!(contents().as_ptr_range().contains(&&raw const PLACEHOLDER));
    }
}
