//! Products of matrices of `f16`, and joint matrices with and without matrix units.

use sycl::{SumMatrix, f16};
use sycl_tests::prelude::*;
use sycl_tests::products::{assert_multiplies, sizes};

#[test]
fn products_of_halves() {
    on_each_device(|queue| {
        let large = [
            [1, 256, 320, 384],
            [1, 2048, 72, 2048],
            [3, 136, 64, 200],
            [1, 128, 8192, 128],
            [1, 1500, 259, 1700],
            [2, 71, 45, 131],
            [1, 1001, 99, 2003],
        ];
        assert_multiplies(
            queue,
            sizes(queue, 1, &[[2, 20, 36, 24], [1, 5, 7, 9]], &large),
            f16::from_f32,
        )
    });
}

#[test]
fn a_kernel_knows_whether_its_device_has_matrix_units() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let answers = Buffer::zeroed(32);
        queue.submit(|h| {
            let answers = h.write(&answers);
            h.parallel_for(NdRange::new(32, 32), move |it| {
                answers.set(it.global_id(), u32::from(it.sub_group().has_matrix_units()))
            })
        })?;
        assert_holds(&answers, [u32::from(queue.device().has(Aspect::JointMatrices)); 32])
    });
}

/// Twice the product of the two blocks of a tile of 16 × 32, stored in `block` of `output`.
fn double_product(
    queue: &Queue,
    input: &Buffer<f16>,
    output: &Buffer<f32, [usize; 2]>,
    block: usize,
) -> sycl::Result<Event> {
    queue.submit(|h| {
        let (input, output, tile) = (h.read(input), h.write(output), h.local::<f16, _>([16, 32]));
        h.parallel_for(NdRange::new(32, 32), move |it| {
            tile.set_chunk::<16>(it.local_id(), input.get_chunk(it.local_id()));
            it.barrier();
            let lanes = it.sub_group();
            let (left, right) = (lanes.load_left(tile, [0, 0]), lanes.load_right(tile, [0, 1]));
            let once = lanes.multiply_add(left, right, SumMatrix::default());
            lanes.store_sum(lanes.multiply_add(left, right, once), output, [block, 0]);
        })
    })
}

#[test]
fn a_sub_group_multiplies_blocks() {
    on_devices_with(&[Aspect::SubGroups], |queue| {
        let number = |row: usize, column: usize| ((row * 32 + column).pow(2) % 23) as f32;
        let input =
            Buffer::from_vec((0..512).map(|at| f16::from_f32(number(at / 32, at % 32))).collect());
        let output = Buffer::zeroed([32, 16]);
        double_product(queue, &input, &output, 1)?;
        let dot =
            |at: usize| (0..16).map(|k| 2.0 * number(at / 16, k) * number(k, 16 + at % 16)).sum();
        assert_holds(&output, [0.0; 256].into_iter().chain((0..256).map(dot)))?;
        panic_of(double_product(queue, &input, &output, 2), &["out of bounds"]);
        panic_of(
            double_product(queue, &input, &Buffer::zeroed([16, 18]), 0),
            &["multiple of 16 bytes"],
        );
        Ok(())
    });
}
