//! The matrix products on `host`, against plain loops. The device suite checks the compiled kernels.

use std::process::Command;
use std::sync::atomic::AtomicUsize;

use fastrand::Rng;
use sycl::algorithms::{matrix_product, matrix_product_reading, matrix_product_with};
use sycl::prelude::*;

fn queue() -> Queue {
    Queue::on(&Device::select("host").unwrap()).unwrap()
}

/// Matrices in a random layout, within a buffer whose other elements are NaN.
struct Matrices {
    buffer: Buffer<f32>,
    view: View<f32, [usize; 3]>,
}

impl Matrices {
    fn new(rng: &mut Rng, extent: [usize; 3]) -> Self {
        let mut order = [0, 1, 2];
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        let (offset, step) = ([0, 0, 0, 1][rng.usize(..4)], [1, 1, 1, 2][rng.usize(..4)]);
        let [planes, rows, columns] = order.map(|dimension| extent[dimension]);
        let width = step * columns + [0, 0, 3, 4][rng.usize(..4)];
        let buffer = Buffer::filled(offset + planes * rows * width, f32::NAN);
        let whole = buffer.slice(offset..).reshape([planes, rows, width]).unwrap();
        let back = [0, 1, 2].map(|it| order.iter().position(|&dimension| dimension == it).unwrap());
        let view = whole.view((.., .., ..step * columns)).step_by([1, 1, step]).permute(back);
        Self { buffer, view }
    }

    /// With small whole numbers, whose sums are exact in any order.
    fn filled(rng: &mut Rng, extent: [usize; 3]) -> (View<f32, [usize; 3]>, Vec<f32>) {
        let Self { view, .. } = Self::new(rng, extent);
        let numbers = Vec::from_iter((0..view.len()).map(|_| f32::from(rng.i8(-7..=7))));
        view.copy_from_slice(0, &numbers).unwrap();
        (view, numbers)
    }
}

/// A factor with the elements of one matrix is shared.
fn product(a: &[f32], b: &[f32], [batch, m, k, n]: [usize; 4]) -> Vec<f32> {
    let sum = |at: usize| {
        let (row, column, matrix) = (at / n, at % n, at / n / m);
        let term = |i| a[(row * k + i) % a.len()] * b[((matrix * k + i) * n + column) % b.len()];
        (0..k).map(term).fold(0.0, |sum, term| sum + term)
    };
    (0..batch * m * n).map(sum).collect()
}

fn check(rng: &mut Rng, size @ [batch, m, k, n]: [usize; 4]) -> sycl::Result<()> {
    let (queue, shared) = (queue(), rng.usize(..4));
    let (a, left) = Matrices::filled(rng, [if shared == 0 { 1 } else { batch }, m, k]);
    let (b, right) = Matrices::filled(rng, [if shared == 1 { 1 } else { batch }, k, n]);
    let Matrices { buffer, view: c } = Matrices::new(rng, [batch, m, n]);
    let mut expected = product(&left, &right, size);
    match shared {
        0 => matrix_product(&queue, &a.reshape([m, k]), &b, &c)?,
        1 => matrix_product(&queue, &a, &b.reshape([k, n]), &c)?,
        2 => matrix_product(&queue, &a, &b, &c)?,
        _ => {
            matrix_product_with(&queue, &a, &b, &c, move |[matrix, row, column], sum| {
                sum + ((matrix * m + row) * n + column) as f32
            })?;
            expected.iter_mut().enumerate().for_each(|(at, sum)| *sum += at as f32);
        }
    }
    assert!(c.to_vec()? == expected, "{size:?}, case {shared}: {a:?} {b:?} {c:?}");
    let written = buffer.to_vec()?.iter().filter(|it| !it.is_nan()).count();
    assert_eq!(written, c.len(), "{size:?}: {c:?}");
    Ok(())
}

#[test]
fn small_products_in_every_layout() -> sycl::Result<()> {
    let (mut rng, sides) = (Rng::with_seed(1), [0, 1, 2, 4, 7, 8, 12, 13, 16, 31, 32, 33]);
    (0..120).try_for_each(|_| {
        let [m, k, n] = [(); 3].map(|()| sides[rng.usize(..sides.len())]);
        let batch = [0, 1, 1, 1, 2, 2, 3, 3][rng.usize(..8)];
        check(&mut rng, [batch, m, k, n])
    })
}

#[test]
fn products_of_several_tiles() -> sycl::Result<()> {
    let mut rng = Rng::with_seed(2);
    let sizes = [
        [1, 128, 16, 256],
        [1, 129, 9, 127],
        [2, 64, 20, 64],
        [1, 1100, 3, 17],
        [1, 3, 5, 1100],
        [1, 64, 132, 16],
        [1, 16, 129, 64],
        [1, 5, 1031, 6],
        [1, 8, 2048, 8],
    ];
    sizes.into_iter().try_for_each(|size| check(&mut rng, size))
}

/// With `on_tiles`, these run on matrix units, as `host` imitates them.
#[test]
#[cfg(feature = "half")]
fn halves_in_every_layout() -> sycl::Result<()> {
    use sycl::f16;
    let mut rng = Rng::with_seed(5);
    let sizes =
        [[48, 40, 56], [49, 33, 50], [56, 72, 48], [48, 8, 136], [50, 0, 48], [130, 16, 49]];
    for (case, [m, k, n]) in sizes.into_iter().enumerate() {
        let mut factor = |[rows, columns]: [usize; 2], is_transposed| {
            let numbers = Vec::from_iter((0..rows * columns).map(|_| f32::from(rng.i8(-7..=7))));
            let view = match is_transposed {
                true => Buffer::zeroed([columns, rows]).transpose(),
                false => Buffer::zeroed([rows, columns]).view((.., ..)),
            };
            view.copy_from_slice(0, &Vec::from_iter(numbers.iter().copied().map(f16::from_f32)))
                .unwrap();
            (view, numbers)
        };
        let ((a, left), (b, right)) =
            (factor([m, k], case & 2 != 0), factor([k, n], case % 3 != 0));
        let c = Buffer::filled([m, n], f32::NAN);
        matrix_product(&queue(), &a, &b, &c)?;
        assert!(c.to_vec()? == product(&left, &right, [1, m, k, n]), "{a:?} {b:?}");
    }
    Ok(())
}

#[test]
fn any_element_is_stored_once() -> sycl::Result<()> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    fn stores<U: Element + PartialEq>(make: fn(f64) -> U) -> sycl::Result<()> {
        let a = Buffer::from_vec((0..9).map(f64::from).collect()).reshape([9, 1])?;
        let c = Buffer::filled([9, 9], make(-1.0));
        matrix_product_with(&queue(), &a, &a.transpose(), &c, move |_, sum| {
            CALLS.fetch_add(1, Ordering::Relaxed);
            make(sum)
        })?;
        assert!(c.to_vec()?.into_iter().eq((0..81).map(|at| make(f64::from(at / 9 * (at % 9))))));
        assert_eq!(CALLS.swap(0, Ordering::Relaxed), 81);
        Ok(())
    }
    stores(|_| ())?;
    stores(|sum| [sum as u8; 3])?;
    stores(|sum| [sum; 32])?;
    stores(|sum| (sum > 9.0).then_some(sum))
}

#[test]
fn the_output_may_be_a_factor_and_a_table() -> sycl::Result<()> {
    let (mut rng, side) = (Rng::with_seed(3), 37);
    let (x, old) = Matrices::filled(&mut rng, [1, side, side]);
    let (x, bias) = (x.reshape([side; 2]), Buffer::from_vec((0..side as u8).collect()));
    matrix_product_reading(&queue(), &x, &x, &x, (&x, &bias), |[row, column], sum, (x, bias)| {
        2.0 * sum - x[[column, row]] + f32::from(bias[column])
    })?;
    let sums = product(&old, &old, [1, side, side, side]).into_iter().enumerate();
    let finish = |(at, sum)| 2.0 * sum - old[at % side * side + at / side] + (at % side) as f32;
    assert_eq!(x.to_vec()?, Vec::from_iter(sums.map(|it: (usize, f32)| finish(it))));
    Ok(())
}

#[test]
fn an_output_of_elements_without_a_size_may_be_a_table() -> sycl::Result<()> {
    let (a, c) = (Buffer::filled([2, 2], 1.0f32), Buffer::filled([2, 2], ()));
    matrix_product_reading(&queue(), &a, &a, &c, &c, |id, _, c| c[id])?;
    c.to_vec().map(drop)
}

#[test]
fn a_closure_that_panics_leaves_no_sums_to_read() {
    // With `on_tiles`, the second has its `k` split.
    for (k, is_table) in [(3, false), (2048, false), (3, true)] {
        let (queue, a) = (queue(), Buffer::filled([8, k], 1.0f32));
        let (c, other) = (Buffer::filled([8, 8], 0.0f32), Buffer::zeroed([8, 8]));
        let table = if is_table { &c } else { &other };
        let result = matrix_product_reading(&queue, &a, &a.transpose(), &c, table, |id, sum, t| {
            assert!(id != [5, 6], "no such sum");
            sum + t[id]
        });
        let error = result.and_then(|()| c.to_vec().map(drop)).unwrap_err();
        assert!(error.to_string().contains("no such sum"), "{error}");
    }
}

#[test]
fn infinities_and_nan_stay_in_their_rows_and_columns() -> sycl::Result<()> {
    let a = Buffer::from_slice(&[1.0, 1.0, f32::INFINITY, 1.0, 1.0, 1.0]).reshape([2, 3])?;
    let b = Buffer::from_slice(&[1.0, f32::NAN, 1.0, 1.0, 1.0, 1.0]).reshape([3, 2])?;
    let c = Buffer::zeroed([2, 2]);
    matrix_product(&queue(), &a, &b, &c)?;
    assert_eq!(format!("{:?}", c.to_vec()?), "[inf, NaN, 3.0, NaN]");
    Ok(())
}

#[test]
fn extents_that_do_not_fit_are_refused() {
    let refused = |result: sycl::Result<()>, text: &str| {
        let error = result.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidAccess && error.to_string().contains(text),
            "{error}"
        );
    };
    let (queue, one) = (queue(), Buffer::<f32, _>::zeroed([2, 2]));
    let [two, three] = [2, 3].map(|batch| Buffer::<f32, _>::zeroed([batch, 2, 2]));
    refused(
        matrix_product(&queue, &one, &one.view((..1, ..)), &two),
        "[2, 2], [1, 2] and [2, 2, 2]",
    );
    refused(matrix_product(&queue, &two, &three, &two), "as many matrices");
    refused(matrix_product(&queue, &two, &one, &one), "as many matrices");
    refused(matrix_product(&queue, &one, &one.view((..3, ..)), &one), "out of the extent");
    refused(matrix_product(&queue, &one, &one, &two.transpose().reshape([4, 2])), "evenly spaced");
    refused(matrix_product(&queue, &one, &one, &two.transpose().reshape([2, 2])), "must stay 8");
}

#[test]
fn a_view_is_reshaped_whenever_strides_can_say_it() -> sycl::Result<()> {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let old = [(); 3].map(|()| [1, 2, 3, 4, 6][rng.usize(..5)]);
        let Matrices { buffer, view } = Matrices::new(&mut rng, old);
        buffer.copy_from_slice(0, &Vec::from_iter((0..buffer.len()).map(|at| at as f32)))?;
        let offsets = view.to_vec()?;
        let mut divisor =
            |of: usize| rng.choice(Vec::from_iter((1..=of).filter(|it| of.is_multiple_of(*it))));
        let columns = divisor(view.len()).unwrap();
        let rows = divisor(view.len() / columns).unwrap();
        let distance = |at: usize| offsets[at] - offsets[0];
        let is_strided = (0..view.len()).all(|at| {
            let ids = [
                (at % columns, 1),
                (at / columns % rows, columns),
                (at / columns / rows, rows * columns),
            ];
            let along =
                ids.map(|(id, next)| if id == 0 { 0.0 } else { id as f32 * distance(next) });
            distance(at) == along.iter().sum()
        });
        let found = view.reshape([view.len() / columns / rows, rows, columns]).to_vec().ok();
        assert_eq!(
            found.as_ref(),
            is_strided.then_some(&offsets),
            "{view:?} to {rows} x {columns}"
        );
    }
    Ok(())
}

/// The other tests again, with a GPU's kernels, under the checker.
#[test]
fn on_tiles() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--skip", "on_tiles", "--skip", "reshaped"]);
    let output = child.env("SYCL_ALGORITHMS", "tiles").env("SYCL_CHECK", "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
