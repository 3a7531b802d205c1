//! Molecular dynamics of argon. Each step sorts the atoms into a cell list, so that an atom looks for its
//! neighbours in 27 cells and not among all the others.

mod cells;
mod physics;
mod xyz;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use glam::{IVec3, Vec3, ivec3};
use sycl::prelude::*;

use self::cells::CellList;
use self::physics::{Atom, CUTOFF, Interactions};

/// Moves atoms under Lennard-Jones forces, and checks the result against the host.
#[derive(Parser)]
struct Options {
    /// An XYZ file, in ångströms. Every atom is taken for argon at rest. The default is a small crystal.
    file: Option<PathBuf>,
    /// How many steps of 10 fs to take.
    #[arg(long, default_value_t = 20)]
    steps: u32,
}

/// What each atom feels from the others.
fn interactions(queue: &Queue, atoms: &Buffer<Atom>) -> sycl::Result<Buffer<Interactions>> {
    let positions = queue.iter(atoms).map(|atom| atom.position).collect()?;
    let CellList { grid, sorted, starts } = CellList::new(queue, &positions)?;
    let with_cells = queue.iter(&positions).with(&sorted).with(&starts);
    let felt = with_cells.map(move |((position, sorted), starts)| {
        let runs = grid.rows_around(position).map(|cells| starts[cells.start]..starts[cells.end]);
        Interactions::of(position, runs.flat_map(|run| &sorted.as_slice()[run]))
    });
    felt.collect()
}

fn step(queue: &Queue, atoms: &Buffer<Atom>) -> sycl::Result<()> {
    let felt = interactions(queue, atoms)?;
    queue.iter_mut(atoms).zip(&felt).for_each(|(atom, felt)| atom.advance(felt))
}

fn step_on_host(atoms: &mut [Atom]) {
    let cell = |position: Vec3| (position / (2.0 * CUTOFF)).floor().as_ivec3();
    let mut cells = HashMap::<IVec3, Vec<Vec3>>::new();
    atoms.iter().for_each(|atom| cells.entry(cell(atom.position)).or_default().push(atom.position));
    for atom in atoms {
        let around = (0..27).map(|i| cell(atom.position) + ivec3(i % 3, i / 3 % 3, i / 9) - 1);
        let near = around.filter_map(|cell| cells.get(&cell)).flatten();
        atom.advance(Interactions::of(atom.position, near));
    }
}

/// A face-centred cubic crystal of 864 atoms, a little too dense.
fn crystal() -> Vec<Vec3> {
    let sites = (0..12 * 12 * 12).map(|i| ivec3(i % 12, i / 12 % 12, i / 144));
    sites.filter(|site| site.element_sum() % 2 == 0).map(|site| site.as_vec3() * 2.55).collect()
}

fn report(queue: &Queue, atoms: &Buffer<Atom>, when: &str) -> Result<()> {
    let felt = interactions(queue, atoms)?;
    // Each pair is seen from both sides.
    let pairs = queue.iter(&felt).map(|felt| u64::from(felt.neighbours)).sum::<u64>()? / 2;
    let potential = queue.iter(&felt).map(|felt| felt.energy()).sum::<f32>()? / 2.0;
    let kinetic: f32 = queue.iter(atoms).map(|atom| atom.kinetic_energy()).sum()?;
    println!("{when}: {pairs} pairs, {potential:.2} eV potential, {kinetic:.2} eV kinetic");
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    let positions = match &options.file {
        Some(path) => xyz::read(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => crystal(),
    };
    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());
    println!("{} atoms", positions.len());

    let mut expected: Vec<_> = positions.into_iter().map(Atom::at_rest).collect();
    let atoms = Buffer::from_slice(&expected);
    report(&queue, &atoms, "before")?;
    for _ in 0..options.steps {
        step(&queue, &atoms)?;
    }
    report(&queue, &atoms, "after")?;

    // Forces are summed as integers, so the order of the neighbours does not matter, and no tolerance is needed.
    (0..options.steps).for_each(|_| step_on_host(&mut expected));
    ensure!(atoms.to_vec()? == expected, "the atoms differ from the host's");
    println!("matches the host");
    Ok(())
}
