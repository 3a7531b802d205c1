//! The `cargo sycl` command.

fn main() {}
