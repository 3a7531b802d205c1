//! Chunks, asynchronous copies and unrolled loops.

use sycl_abi::table::{ImageFormat, ptx_for_ampere};
use sycl_tests::images::own_images_of;
use sycl_tests::prelude::*;

/// Reverses the order of 32 chunks of 16 bytes, from the chunk `first`, through work-group memory.
fn reverse_chunks(queue: &Queue, input: &Buffer<u16>, first: usize) -> sycl::Result<Vec<u16>> {
    let output = Buffer::zeroed(256);
    queue.submit(|h| {
        let (input, output, tile) = (h.read(input), h.write(&output), h.local::<u16, _>(256));
        h.parallel_for(NdRange::new(32, 32), move |it| {
            let id = it.local_id();
            it.start_copy::<8, _, _>(input, first + id, tile, id).finish();
            it.barrier();
            output.set_chunk::<8>(id, tile.get_chunk(31 - id));
        })
    })?;
    output.to_vec()
}

#[test]
fn chunks_move_whole_and_are_checked() {
    on_each_device(|queue| {
        let input = Buffer::from_vec((0..271).collect());
        let reversed = (1..33).rev().flat_map(|chunk| 8 * chunk..8 * chunk + 8);
        assert_same(&reverse_chunks(queue, &input, 1)?, reversed);
        // A slice that starts between two chunks moves element by element.
        let shifted = (0..32).rev().flat_map(|chunk| 8 * chunk + 3..8 * chunk + 11);
        assert_same(&reverse_chunks(queue, &input.slice(3..), 0)?, shifted);
        let parts = ["chunk 33 of 8 elements is out of bounds for a length of 271", "memory.rs"];
        error_of(reverse_chunks(queue, &input, 2), ErrorKind::KernelPanic, &parts);
        Ok(())
    });
    let images = own_images_of("reverse_chunks");
    if let Some(guarded) = images.iter().find(|image| image.format == ImageFormat::Ptx) {
        let ptx = ptx_for_ampere(String::from_utf8_lossy(&guarded.code).into());
        let code: Vec<_> =
            ptx.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let count = |text| code.iter().filter(|line| line.contains(text)).count();
        let texts = ["sm_80", "cp.async.cg", "cp.async.wait_all", "ld.global.nc.v", "st.global.v"];
        assert_eq!(texts.map(count), [1, 1, 1, 0, 1], "{ptx}");
    }
}
