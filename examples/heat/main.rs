//! The heat equation on a square plate, split by rows among MPI ranks that each have a device.
//!
//! The plate starts hot in the middle and is kept cold at its edges. Rank 0 prints its temperatures
//! at the end, as CSV. Building needs an MPI with `mpicc`, and libclang.
//!
//! ```text
//! cargo sycl build --release --package sycl-heat --features mpi
//! mpiexec -n 2 target/release/heat [SIZE [STEPS]] > plate.csv
//! ```

use std::error::Error;
use std::io::{self, Write as _};
use std::{env, mem};

use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use sycl::prelude::*;

/// A rank's rows, between two more that are copies of its neighbours' nearest: the halo.
type Strip = Buffer<f32, [usize; 2]>;

fn main() {
    let universe = mpi::initialize().expect("MPI starts only here");
    let world = universe.world();
    if let Err(error) = simulate(&world) {
        eprintln!("rank {}: {error}", world.rank());
        // The other ranks would wait for this one for ever.
        world.abort(1);
    }
}

fn simulate(world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    let number = |place, default| env::args().nth(place).map_or(Ok(default), |word| word.parse());
    let (Ok(size @ ..=30_000), Ok(steps)) = (number(1, 256), number(2, 1000)) else {
        return Err("usage: heat [SIZE [STEPS]], with a size of at most 30000".into());
    };
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    if size < ranks {
        return Err(format!("{ranks} ranks need a size of at least {ranks}").into());
    }
    let first = size * rank / ranks;
    let rows = size * (rank + 1) / ranks - first;

    let queue = Queue::new()?;
    let mut next = Strip::zeroed([rows + 2, size]);
    let mut now = queue.collect(|h| {
        h.parallel_map(next.extent(), move |[row, column]| {
            let is_central = |i| (size / 4..size / 2).contains(&i);
            let is_hot =
                (1..=rows).contains(&row) && is_central(first + row - 1) && is_central(column);
            if is_hot { 100.0 } else { 0.0 }
        })
    })?;
    for _ in 0..steps {
        exchange_halos(world, &now)?;
        step(&queue, &now, &next)?;
        mem::swap(&mut now, &mut next);
    }
    Ok(print(world, &now.to_vec()?[size..][..rows * size], size)?)
}

fn step(queue: &Queue, now: &Strip, next: &Strip) -> sycl::Result<Event> {
    let [height, width] = now.extent();
    queue.submit(|h| {
        let (now, next) = (h.read(now), h.write(next));
        h.parallel_for([height - 2, width], move |[above, column]| {
            let row = above + 1;
            let left = if column > 0 { now[[row, column - 1]] } else { 0.0 };
            let right = if column + 1 < width { now[[row, column + 1]] } else { 0.0 };
            let around = now[[above, column]] + now[[row + 1, column]] + left + right;
            next.set([row, column], 0.2 * (now[[row, column]] + around));
        })
    })
}

/// Only single rows leave the device. A halo with no neighbour stays cold.
fn exchange_halos(world: &SimpleCommunicator, strip: &Strip) -> sycl::Result<()> {
    let [height, width] = strip.extent();
    let (mut edge, mut halo) = (vec![0.0; width], vec![0.0; width]);
    let mut neighbours = [(world.rank() - 1, 1, 0), (world.rank() + 1, height - 2, height - 1)];
    // Even ranks start above and odd ranks below, so that all pairs exchange at once.
    neighbours.rotate_left(world.rank() as usize % 2);
    for (rank, edge_row, halo_row) in neighbours {
        if (0..world.size()).contains(&rank) {
            let neighbour = world.process_at_rank(rank);
            strip.copy_to_slice(edge_row * width, &mut edge)?;
            send_receive_into(&edge, &neighbour, &mut halo, &neighbour);
            strip.copy_from_slice(halo_row * width, &halo)?;
        }
    }
    Ok(())
}

fn print(world: &SimpleCommunicator, mine: &[f32], width: usize) -> io::Result<()> {
    if world.rank() != 0 {
        world.process_at_rank(0).send(mine);
        return Ok(());
    }
    let others = (1..world.size()).map(|rank| world.process_at_rank(rank).receive_vec().0);
    for strip in [mine.to_vec()].into_iter().chain(others) {
        for row in strip.chunks(width) {
            let cells: Vec<_> = row.iter().map(f32::to_string).collect();
            writeln!(io::stdout(), "{}", cells.join(","))?;
        }
    }
    Ok(())
}
