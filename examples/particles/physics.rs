//! The Lennard-Jones model of argon, in ångströms, electronvolts and femtoseconds.

use glam::{I64Vec3, Vec3};

/// Atoms that are further apart do not feel each other.
pub(crate) const CUTOFF: f32 = 2.5 * SIGMA;

const SIGMA: f32 = 3.405;
const EPSILON: f32 = 0.0103;
const MASS: f32 = 39.95 * 103.64;
const TIME_STEP: f32 = 10.0;

/// Atoms that are closer repel each other no more than at this distance, so that any input stays finite.
const CORE: f32 = 0.7 * SIGMA;

/// The units of a fixed-point number in one.
const SCALE: f32 = (1u64 << 32) as f32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Atom {
    pub(crate) position: Vec3,
    velocity: Vec3,
}

impl Atom {
    pub(crate) fn at_rest(position: Vec3) -> Self {
        Self { position, velocity: Vec3::ZERO }
    }

    pub(crate) fn advance(&mut self, felt: Interactions) {
        self.velocity += felt.force.as_vec3() * (TIME_STEP / MASS / SCALE);
        self.position += self.velocity * TIME_STEP;
    }

    pub(crate) fn kinetic_energy(&self) -> f32 {
        0.5 * MASS * self.velocity.length_squared()
    }
}

/// The sums over an atom's neighbours, in fixed point.
#[derive(Clone, Copy, Default)]
pub(crate) struct Interactions {
    force: I64Vec3,
    energy: i64,
    pub(crate) neighbours: u32,
}

impl Interactions {
    /// `others` has all atoms within the cutoff. Any at `position` itself are skipped.
    pub(crate) fn of<'a>(position: Vec3, others: impl Iterator<Item = &'a Vec3>) -> Self {
        let mut sums = Self::default();
        others.for_each(|&other| {
            let away = position - other;
            let square = away.length_squared();
            if square > 0.0 && square < CUTOFF * CUTOFF {
                let inverse = 1.0 / square.max(CORE * CORE);
                let ratio = SIGMA * SIGMA * inverse;
                let sixth = ratio * ratio * ratio;
                let push = 24.0 * EPSILON * sixth * (2.0 * sixth - 1.0) * inverse;
                sums.force += (away * (push * SCALE)).as_i64vec3();
                sums.energy += (4.0 * EPSILON * SCALE * sixth * (sixth - 1.0)) as i64;
                sums.neighbours += 1;
            }
        });
        sums
    }

    pub(crate) fn energy(&self) -> f32 {
        self.energy as f32 / SCALE
    }
}
