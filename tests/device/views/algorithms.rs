//! The algorithms, from some columns of a table to others.

use sycl::algorithms::{
    filter, histogram, inclusive_scan, map, matrix_product, reduce, sort, sort_pairs,
};
use sycl_tests::prelude::*;

#[test]
fn each_algorithm_writes_its_column_and_no_other() {
    on_each_device(|queue| {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut rows: Vec<[u32; 8]> = (0..300).map(|_| [(); 8].map(|()| rng.u32(..50))).collect();
        let (table, count) =
            (Buffer::from_vec(rows.concat()).reshape([300, 8])?, Buffer::zeroed(1));
        let (column, input) = (|at| table.column(at), table.column(0));
        let values: Vec<_> = rows.iter().map(|row| row[0]).collect();
        let mut expect = |column: usize, values: Vec<u32>| {
            rows.iter_mut().zip(values).for_each(|(row, value)| row[column] = value);
        };

        map(queue, &input, &column(1), |x| 3 * x)?;
        expect(1, values.iter().map(|x| 3 * x).collect());
        inclusive_scan(queue, &input, &column(2), 0, u32::wrapping_add)?;
        expect(2, (0..300).map(|end| values[..=end].iter().sum()).collect());
        filter(queue, &input, &column(3), &count, |x| x < 20)?;
        expect(3, values.iter().copied().filter(|&x| x < 20).collect());
        histogram(queue, &input, &column(4).view(..5), |x| x as usize / 10)?;
        expect(
            4,
            (0..5).map(|bin| values.iter().filter(|&x| x / 10 == bin).count() as u32).collect(),
        );
        reduce(queue, table.view((.., ..2)), &column(5), 0, u32::wrapping_add)?;
        expect(5, vec![4 * values.iter().sum::<u32>()]);
        sort_pairs(queue, (&input, &column(1)), (&column(6), &column(7)))?;
        sort(queue, &input, &input)?;
        let mut sorted = values.clone();
        sorted.sort_unstable();
        expect(7, sorted.iter().map(|x| 3 * x).collect());
        [0, 6].into_iter().for_each(|column| expect(column, sorted.clone()));

        let invalid = ErrorKind::InvalidAccess;
        error_of(sort_pairs(queue, (&input, &input), (&input, &input)), invalid, &["overlaps"]);
        error_of(sort(queue, &input, &column(8)), invalid, &["out of the extent"]);
        assert_eq!(count.get(0)?, values.iter().filter(|&&x| x < 20).count());
        assert_holds(&table, rows.concat())
    });
}

#[test]
fn a_product_takes_transposes_and_rectangles() {
    on_each_device(|queue| {
        let a = Buffer::from_slice(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0]).reshape([3, 2])?;
        let c = Buffer::filled([2, 3], -1.0);
        matrix_product(queue, &a.transpose(), &a, &c.view((.., 1..)))?;
        assert_holds(&c, [-1.0, 35.0, 44.0, -1.0, 44.0, 56.0])
    });
}
