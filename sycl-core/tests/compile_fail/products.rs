//! What a matrix product infers, and what it refuses.
use sycl::algorithms::{MatrixElement, matrix_product, matrix_product_reading};
use sycl::prelude::*;

type Matrix<T> = Buffer<T, [usize; 2]>;

fn generic_code_has_sums_of_f32<T: MatrixElement>(queue: &Queue, a: &Matrix<T>) -> Vec<f32> {
    let c = Buffer::zeroed([2, 2]);
    matrix_product(queue, a, a, &c).unwrap();
    c.to_vec().unwrap()
}

fn the_output_gives_literals_their_type(queue: &Queue, c: &Matrix<f32>) {
    let a = Buffer::filled([2, 2], 1.0);
    matrix_product(queue, &a, &a, c).unwrap();
}

fn the_factors_type_can_be_named(queue: &Queue, a: &Matrix<f32>, c: &std::sync::Arc<Matrix<f32>>) {
    matrix_product::<f32>(queue, a, &a, c).unwrap();
}

fn generic_code_has_any_sums<T: MatrixElement<S>, S: Element>(
    q: &Queue,
    a: &Matrix<T>,
    c: &Matrix<S>,
) {
    matrix_product::<T>(q, a, a, c).unwrap();
}

fn sums_are_not_converted(queue: &Queue, a: &Matrix<f64>, c: &Matrix<f32>) {
    // error: cannot multiply `f64` into sums of `f32`
    matrix_product(queue, a, a, c).unwrap();
}

fn integers_are_no_factors(queue: &Queue, a: &Matrix<i32>) {
    // error: cannot multiply `i32`
    matrix_product(queue, a, a, a).unwrap();
}

fn a_matrix_has_rows(queue: &Queue, a: &Buffer<f32>, c: &Matrix<f32>) {
    // error: is not the extent of a matrix
    matrix_product(queue, a, c, c).unwrap();
}

fn a_table_does_not_outlast_the_call(queue: &Queue, a: &Matrix<f32>, c: &Matrix<&'static f32>) {
    // error: returns a value referencing data owned by the current function
    matrix_product_reading(queue, a, a, c, a, |id, _, table| &table[id]).unwrap();
}

fn main() {}
