//! The feature `ndarray`.

use ndarray::{Array, Array2, s};
use sycl_tests::prelude::*;

#[test]
fn an_element_keeps_its_index_whatever_the_layout() {
    let whole = Array2::from_shape_fn([6, 5], |(row, column)| 10 * row as u32 + column as u32);
    let layouts = [
        whole.clone(),
        whole.clone().reversed_axes(),
        whole.clone().slice_move(s![2..4, ..]),
        whole.clone().slice_move(s![..;-2, 1..4]),
        whole.slice_move(s![3..3, ..]),
    ];
    on_each_device(|queue| {
        for array in &layouts {
            let (owned, viewed) = (Buffer::from(array.clone()), Buffer::from(array.t()));
            let sums = queue.collect(|h| {
                let (a, b) = (h.read(&owned), h.read(&viewed));
                h.parallel_map(a.extent(), move |[row, column]| {
                    a[[row, column]] + 100 * b[[column, row]]
                })
            })?;
            assert_eq!(sums.to_ndarray()?, array * 101);
        }
        Ok(())
    });
}

#[test]
fn one_and_three_dimensions_come_back() -> sycl::Result<()> {
    let line = Array::from_iter(0..24);
    assert_eq!(Buffer::from(line.view()).to_ndarray()?, line);
    let block = line.into_shape_with_order([2, 3, 4]).unwrap().permuted_axes([2, 0, 1]);
    assert_eq!(Buffer::from(block.clone()).to_ndarray()?, block);
    Ok(())
}
