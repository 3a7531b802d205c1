//! Steps on grids, without tiles.

use super::*;

/// Conway's game of life on a torus.
fn life(queue: &Queue, cells: &Matrix<u8>, next: &Matrix<u8>) -> Result<Event> {
    let [height, width] = cells.extent().map(|side| side as isize);
    queue.submit(|h| {
        let (cells, next) = (h.read(cells), h.write(next));
        h.parallel_for(cells.extent(), move |[y, x]| {
            let mut neighbours = 0;
            for dy in -1..=1 {
                for dx in -1..=1 {
                    if (dy, dx) != (0, 0) {
                        let row = (y as isize + dy).rem_euclid(height) as usize;
                        let column = (x as isize + dx).rem_euclid(width) as usize;
                        neighbours += cells[[row, column]];
                    }
                }
            }
            next.set([y, x], matches!((cells[[y, x]], neighbours), (1, 2) | (_, 3)).into());
        })
    })
}

pub(super) fn life_case(inputs: &Inputs) -> Result<Case> {
    let extent @ [height, width] = inputs.size([4000, 5000], [21, 45]);
    let cells = inputs.buffer(height * width, |_, rng| u8::from(rng.random_bool(0.35)));
    let cells = cells.reshape(extent)?;
    let twin = Twin::over(extent, &[&cells, &Out, &height, &width]);
    Ok(Case::integers(twin, Buffer::zeroed(extent), move |it| life(it.queue, &cells, it.output)))
}

#[derive(Clone, Copy)]
struct Chip {
    /// The time step, divided by the heat capacity of a cell.
    step: f32,
    /// Conductances: between cells, and to the air.
    lateral: f32,
    vertical: f32,
    ambient: f32,
}

/// Rodinia's hotspot: the temperatures of a chip.
fn hotspot<const RELAX: bool>(
    queue: &Queue,
    temperatures: &Matrix,
    power: &Matrix,
    next: &Matrix,
    chip: Chip,
) -> Result<Event> {
    let [height, width] = temperatures.extent();
    queue.submit(|h| {
        let (t, power, next) = (h.read(temperatures), h.read(power), h.write(next));
        h.parallel_for([height, width], move |[y, x]| {
            relax_if::<RELAX>();
            let here = t[[y, x]];
            let around = t[[y.saturating_sub(1), x]]
                + t[[(y + 1).min(height - 1), x]]
                + t[[y, x.saturating_sub(1)]]
                + t[[y, (x + 1).min(width - 1)]];
            let flow = (around - 4.0 * here) * chip.lateral + (chip.ambient - here) * chip.vertical;
            next.set([y, x], here + chip.step * (power[[y, x]] + flow));
        })
    })
}

pub(super) fn hotspot_case(inputs: &Inputs) -> Result<Case> {
    let extent @ [height, width] = inputs.size([3000, 4000], [21, 45]);
    let t = inputs.uniform(height * width, 320.0, 345.0).reshape(extent)?;
    let power = inputs.uniform(height * width, 0.0, 2.0).reshape(extent)?;
    let chip = Chip { step: 0.3, lateral: 0.6, vertical: 0.01, ambient: 300.0 };
    let Chip { step, lateral, vertical, ambient } = &chip;
    let twin =
        Twin::over(extent, &[&t, &power, &Out, &height, &width, step, lateral, vertical, ambient]);
    Ok(Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(hotspot, it)(it.queue, &t, &power, it.output, chip)
    }))
}

type Volume = Buffer<f32, [usize; 3]>;

/// PolyBench's `heat-3d`: seven points, with the faces held fixed.
fn heat_3d<const RELAX: bool>(
    queue: &Queue,
    u: &Volume,
    next: &Volume,
    rate: f32,
) -> Result<Event> {
    queue.submit(|h| {
        let (u, next) = (h.read(u), h.write(next));
        h.parallel_for(u.extent(), move |id @ [z, y, x]| {
            relax_if::<RELAX>();
            if id.iter().zip(u.extent()).any(|(&at, side)| at == 0 || at == side - 1) {
                return next.set(id, u[id]);
            }
            let around = u[[z - 1, y, x]]
                + u[[z + 1, y, x]]
                + u[[z, y - 1, x]]
                + u[[z, y + 1, x]]
                + u[[z, y, x - 1]]
                + u[[z, y, x + 1]];
            next.set(id, u[id] + rate * (around - 6.0 * u[id]));
        })
    })
}

pub(super) fn heat_3d_case(inputs: &Inputs) -> Result<Case> {
    let (extent @ [depth, height, width], rate) = (inputs.size([200, 240, 320], [5, 9, 35]), 0.125);
    let u = inputs.uniform(depth * height * width, 0.0, 100.0).reshape(extent)?;
    let twin = Twin::over(extent, &[&u, &Out, &depth, &height, &width, &rate]);
    Ok(Case::floats(twin, Buffer::zeroed(extent), move |it| {
        instance!(heat_3d, it)(it.queue, &u, it.output, rate)
    }))
}
