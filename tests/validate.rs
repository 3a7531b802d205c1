//! Passes the images in binaries for any system to this system's validators.

fn main() {
    for binary in std::env::args_os().skip(1) {
        let kernels = sycl_tests::images::kernels(binary.as_ref());
        sycl_tests::images::validate(&kernels);
        println!("{}: the images of {} kernels are valid", binary.display(), kernels.len());
    }
}
