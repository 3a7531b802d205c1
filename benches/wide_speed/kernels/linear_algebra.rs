//! Products of matrices, without tiles.

use super::*;

/// A matrix in compressed sparse rows.
struct Sparse {
    starts: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f32>,
}

/// A sparse matrix times a vector, with a work-item for each row.
fn spmv<const RELAX: bool>(
    queue: &Queue,
    a: &Sparse,
    x: &Buffer<f32>,
    y: &Buffer<f32>,
) -> Result<Event> {
    queue.submit(|h| {
        let (starts, columns, values) = (h.read(&a.starts), h.read(&a.columns), h.read(&a.values));
        let (x, y) = (h.read(x), h.write(y));
        h.parallel_for(y.len(), move |row| {
            relax_if::<RELAX>();
            let entries = starts[row] as usize..starts[row + 1] as usize;
            y.set(row, entries.map(|k| values[k] * x[columns[k] as usize]).sum());
        })
    })
}

pub(super) fn spmv_case(inputs: &Inputs) -> Result<Case> {
    let rows = inputs.size(1_000_000, 300);
    let starts = inputs.row_starts(rows, 4, 24);
    let entries = starts[rows] as usize;
    // As in a mesh, the entries lie in a band around the diagonal.
    let column = |k, offset| ((k * rows / entries + offset) % rows) as u32;
    let a = Sparse {
        starts: Buffer::from_vec(starts),
        columns: inputs.buffer(entries, |k, rng| column(k, rng.random_range(0..2000))),
        values: inputs.uniform(entries, -1.0, 1.0),
    };
    let x = inputs.uniform(rows, -1.0, 1.0);
    let twin = Twin::over([rows], &[&a.starts, &a.columns, &a.values, &x, &Out, &rows]);
    Ok(Case::floats(twin, Buffer::zeroed(rows), move |it| {
        instance!(spmv, it)(it.queue, &a, &x, it.output)
    }))
}

/// The first half of PolyBench's `atax` and `mvt`, with a work-item for each row.
fn matrix_vector<const RELAX: bool>(
    queue: &Queue,
    a: &Matrix,
    x: &Buffer<f32>,
    y: &Buffer<f32>,
) -> Result<Event> {
    let [rows, columns] = a.extent();
    queue.submit(|h| {
        let (a, x, y) = (h.read(a), h.read(x), h.write(y));
        h.parallel_for(rows, move |i| {
            relax_if::<RELAX>();
            let row = &a.as_slice()[i * columns..][..columns];
            y.set(i, row.iter().zip(x.as_slice()).map(|(a, x)| a * x).sum());
        })
    })
}

pub(super) fn matrix_vector_case(inputs: &Inputs) -> Result<Case> {
    let extent @ [rows, columns] = inputs.size([65_000, 300], [70, 30]);
    let a = inputs.uniform(rows * columns, -1.0, 1.0).reshape(extent)?;
    let x = inputs.uniform(columns, -1.0, 1.0);
    let twin = Twin::over([rows], &[&a, &x, &Out, &rows, &columns]);
    Ok(Case::floats(twin, Buffer::zeroed(rows), move |it| {
        instance!(matrix_vector, it)(it.queue, &a, &x, it.output)
    }))
}

fn matrix_product<const RELAX: bool>(
    queue: &Queue,
    a: &Matrix,
    b: &Matrix,
    c: &Matrix,
) -> Result<Event> {
    let [_, depth] = a.extent();
    queue.submit(|h| {
        let (a, b, c) = (h.read(a), h.read(b), h.write(c));
        h.parallel_for(c.extent(), move |[row, column]| {
            relax_if::<RELAX>();
            c.set([row, column], (0..depth).map(|k| a[[row, k]] * b[[k, column]]).sum());
        })
    })
}

pub(super) fn matrix_product_case(inputs: &Inputs) -> Result<Case> {
    let [rows, depth, columns] = inputs.size([1000, 800, 1120], [19, 23, 35]);
    let a = inputs.uniform(rows * depth, -1.0, 1.0).reshape([rows, depth])?;
    let b = inputs.uniform(depth * columns, -1.0, 1.0).reshape([depth, columns])?;
    let twin = Twin::over([rows, columns], &[&a, &b, &Out, &rows, &depth, &columns]);
    Ok(Case::floats(twin, Buffer::zeroed([rows, columns]), move |it| {
        instance!(matrix_product, it)(it.queue, &a, &b, it.output)
    }))
}
