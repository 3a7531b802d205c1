//! Products of matrices of `f32` and `f64`. Those of halves are with the tests of the `half` crate.

use sycl::algorithms::{matrix_product, matrix_product_reading};
use sycl_tests::prelude::*;
use sycl_tests::products::{Factors, STORAGES, assert_multiplies, sizes};

/// Sizes for each shape of a GPU's tiles, aligned and not, and for grids that are split in part and in whole.
const FOR_A_GPU: [[usize; 4]; 10] = [
    [1, 1536, 256, 1536],
    [1, 1024, 64, 1024],
    [1, 512, 96, 384],
    [300, 64, 20, 64],
    [300, 32, 32, 32],
    [1, 1401, 259, 1603],
    [1, 4100, 300, 16],
    [1, 16, 300, 4100],
    [1, 100, 20_000, 100],
    [3, 700, 130, 700],
];

pub(super) fn products(queue: &Queue) -> sycl::Result<()> {
    let small =
        [[2, 52, 132, 68], [2, 23, 131, 37], [1, 20, 600, 8], [1, 65, 17, 131], [3, 5, 7, 9]];
    assert_multiplies(queue, sizes(queue, 1, &small, &FOR_A_GPU), |x| x)?;
    assert_multiplies(queue, sizes(queue, 0, &[[1, 0, 3, 2], [1, 3, 0, 2]], &[]), |x| x)
}

#[test]
fn a_closure_reads_tables_and_stores_any_element() {
    on_each_device(a_closure_with_tables);
}

fn a_closure_with_tables(queue: &Queue) -> sycl::Result<()> {
    let sizes = sizes(queue, 1, &[[2, 13, 261, 19], [2, 31, 8, 36]], &[FOR_A_GPU[0], FOR_A_GPU[8]]);
    for (size @ [batch, m, _, n], storage) in sizes.into_iter().zip(&STORAGES[1..]) {
        let factors = Factors::new(size, *storage, f64::from);
        // Each matrix is some columns of one buffer, as the heads of attention are.
        let (heads, scales) = (Buffer::filled([m, batch, n], None), Buffer::filled(batch, 0.5));
        let multiply = |bias: &Buffer<f64>| {
            let (Factors { a, b }, c) = (&factors, heads.permute([1, 0, 2]));
            let tables = (&scales, bias);
            matrix_product_reading(
                queue,
                a,
                b,
                &c,
                tables,
                |[head, row, column], sum, (scales, bias)| {
                    (column != row).then_some(scales[head] * sum + bias[column])
                },
            )?;
            c.to_vec()
        };
        let bias = Buffer::from_vec((0..n).map(|column| column as f64).collect());
        if !queue.device().has(Aspect::Fp64) {
            error_of(multiply(&bias), ErrorKind::Unsupported, &["f64"]);
            continue;
        }
        let expected = factors.sums().map(|([_, row, column], sum)| {
            (column != row).then_some(0.5 * f64::from(sum) + column as f64)
        });
        assert_same(&multiply(&bias)?, expected);
        let failure = multiply(&bias.slice(1..)).expect_err("the bias is too short");
        assert!(failure.to_string().contains("out of bounds"), "{failure}");
    }
    Ok(())
}

/// Their arguments do not fit Vulkan's push constants, and these fill more than a chunk of its ring.
#[test]
fn launches_in_flight_keep_their_arguments() {
    on_each_device(|queue| {
        if queue.device().backend() != sycl::BackendKind::Vulkan {
            return Ok(());
        }
        let len = 600;
        let values =
            Buffer::from_vec((0..4 * len).map(|at| (at / 4) as f32).collect()).reshape([len, 4])?;
        let (ones, sums) = (Buffer::filled([4, 4], 1.0), Buffer::zeroed([len, 4]));
        for row in 0..len {
            matrix_product(queue, &values.slice(row..=row), &ones, &sums.slice(row..=row))?;
        }
        assert_holds(&sums, (0..4 * len).map(|at| (at / 4 * 4) as f32))
    });
}
