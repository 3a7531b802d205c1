//! Reads the first frame of an XYZ file: a count, a comment line, and a line for each atom.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use glam::Vec3;

/// Beyond this, an `f32` is too coarse for an atom's steps.
const MAX_COORDINATE: f32 = 1e5;

pub(crate) fn read(path: &Path) -> Result<Vec<Vec3>> {
    let text = sparse::read_text(path)?;
    let mut lines = (1..).zip(text.lines()).skip_while(|(_, line)| line.trim().is_empty());
    let (number, count) = lines.next().context("it is empty")?;
    let Ok(count @ 1..) = count.trim().parse::<i32>() else {
        bail!("line {number}: expected the number of atoms, found {:?}", start_of(count));
    };
    // The comment may be empty.
    let mut lines = lines.skip(1).filter(|(_, line)| !line.trim().is_empty());
    let atoms = lines.by_ref().take(count as usize).map(|(number, line)| position(number, line));
    let atoms = atoms.collect::<Result<Vec<_>>>()?;
    ensure!(
        atoms.len() == count as usize,
        "line {number} declares {count} atoms, but there are {}",
        atoms.len()
    );
    if let Some((extra, line)) = lines.next() {
        let starts_a_frame = line.trim().parse::<u32>().is_ok();
        ensure!(
            starts_a_frame,
            "line {extra}: there are more than the {count} atoms that line {number} declares"
        );
    }
    Ok(atoms)
}

/// Columns after the position are ignored.
fn position(number: usize, line: &str) -> Result<Vec3> {
    let coordinates: Vec<_> =
        line.split_whitespace().skip(1).take(3).map(str::parse::<f32>).collect();
    let [Ok(x), Ok(y), Ok(z)] = coordinates[..] else {
        bail!(
            "line {number}: expected an element and three numbers such as 1.5, found {:?}",
            start_of(line)
        );
    };
    let is_in_range = [x, y, z].iter().all(|it| it.abs() <= MAX_COORDINATE);
    ensure!(is_in_range, "line {number}: coordinates must be within {MAX_COORDINATE} of zero");
    Ok(Vec3::new(x, y, z))
}

fn start_of(line: &str) -> String {
    line.trim().chars().take(60).collect()
}
