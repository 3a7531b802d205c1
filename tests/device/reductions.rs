//! `parallel_reduce`.

use sycl_tests::prelude::*;

use crate::ids::Id;

fn sum_and_visit<E: Id>(extents: &[E]) {
    on_each_device(|queue| {
        for &extent in extents {
            let (total, visits) =
                (Buffer::from_slice(&[99u64, 7]), Buffer::<u32, _>::zeroed(extent));
            queue.submit(|h| {
                let visits = h.write(&visits);
                let square = move |id: E| {
                    visits.update(id, |count| *count += 1);
                    (id.position(extent) as u64).pow(2)
                };
                h.parallel_reduce(extent, &total, 0, square, |a, b| a + b)
            })?;
            println!("extent {extent:?}");
            assert_holds(&total, [(0..extent.product() as u64).map(|i| i * i).sum(), 7])?;
            assert_holds(&visits, vec![1; extent.product()])?;
        }
        Ok(())
    });
}

#[test]
fn each_id_counts_once_in_each_dimension() {
    sum_and_visit(&[0, 1, 2, 63, 256, 257, 4099, 1_000_003]);
    sum_and_visit(&[[0, 7], [1, 1], [37, 41], [5003, 2]]);
    sum_and_visit(&[[3, 0, 3], [7, 11, 13]]);
}

#[test]
fn any_element_and_identity() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Summary {
        /// The least value and where it is.
        least: Option<(i16, u32)>,
        all_odd: bool,
        product: u8,
    }
    const IDENTITY: Summary = Summary { least: None, all_odd: true, product: 1 };
    fn of(index: usize, x: i16) -> Summary {
        Summary { least: Some((x, index as u32)), all_odd: x & 1 == 1, product: x as u8 }
    }
    fn join(a: Summary, b: Summary) -> Summary {
        Summary {
            least: a.least.into_iter().chain(b.least).min(),
            all_odd: a.all_odd && b.all_odd,
            product: a.product.wrapping_mul(b.product),
        }
    }
    on_each_device(|queue| {
        for len in [0, 5, 10_007] {
            let values: Vec<_> = (0..len).map(|i: i32| (i * 7919 + 500) as i16 | 1).collect();
            let (input, total) = (Buffer::from_slice(&values), Buffer::filled(1, of(0, 0)));
            queue.submit(|h| {
                let input = h.read(&input);
                h.parallel_reduce(input.len(), &total, IDENTITY, move |i| of(i, input[i]), join)
            })?;
            let summaries = values.iter().enumerate().map(|(i, &x)| of(i, x));
            assert_holds(&total, [summaries.fold(IDENTITY, join)])?;
        }
        Ok(())
    });
}

#[test]
fn a_float_sum_is_the_same_from_run_to_run() {
    on_each_device(|queue| {
        let values: Vec<f32> = (1..200_000).map(|i| 1.0 / (i % 1013 + 1) as f32).collect();
        let input = Buffer::from_slice(&values);
        let totals = [(); 8].map(|()| Buffer::<f32>::zeroed(1));
        for total in &totals {
            queue.submit(|h| {
                let input = h.read(&input);
                h.parallel_reduce(input.len(), total, 0.0, move |i| input[i], |a, b| a + b)
            })?;
        }
        let (first, exact) = (totals[0].get(0)?, values.iter().map(|&x| f64::from(x)).sum::<f64>());
        assert!((f64::from(first) / exact - 1.0).abs() < 1e-3, "{first} is far from {exact}");
        totals.iter().try_for_each(|total| assert_holds(total, [first]))
    });
}

#[test]
fn a_panic_in_either_closure_fails_the_total() {
    on_each_device(|queue| {
        let launch = |total: &Buffer<u32>, bad: usize, limit: u32| {
            let one = move |i| {
                assert!(i != bad, "id {i}"); // fails: map
                1
            };
            let add = move |a: u32, b: u32| {
                assert!(a + b <= limit, "too many"); // fails: combine
                a + b
            };
            queue.submit(|h| h.parallel_reduce(5000, total, 0, one, add))
        };
        let totals = [(); 3].map(|()| Buffer::zeroed(1));
        panic_of(launch(&totals[0], 4321, 5000), &[marked!("map"), "id 4321"]);
        error_of(totals[0].get(0), ErrorKind::KernelPanic, &["id 4321"]);
        panic_of(launch(&totals[1], 5000, 4999), &[marked!("combine"), "too many"]);
        launch(&totals[2], 5000, 5000)?;
        assert_holds(&totals[2], [5000])
    });
}
