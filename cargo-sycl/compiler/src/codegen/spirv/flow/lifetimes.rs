//! Ends the live ranges of variables at loop headers, by storing `OpUndef` to those that are dead there.
//!
//! A driver cannot correlate the structuriser's tests of the destination variable. So a variable that one guarded block
//! writes and another reads appears live throughout every loop that contains both. In flattened recursion that is
//! hundreds of values, and compile time is quadratic in their number.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Assembler, Id, Pointer, SsaValue};

/// A loop with fewer dead variables than this is left unchanged.
const MIN_DEAD_VARIABLES: usize = 32;

/// Blocks are the [`Cfg`]'s, and positions the [assembler's](Assembler::position).
#[derive(Default)]
pub(super) struct Lifetimes {
    /// The block whose instructions or edges are being emitted.
    pub(super) current: usize,
    /// The positions of each loop's body, and the blocks at which an iteration may start.
    loops: Vec<(Range<usize>, Vec<usize>)>,
    values: BTreeMap<Id, Lifetime>,
    /// A phi's variable, its block, and the position of an edge that sets it.
    phis: Vec<(Pointer, usize, usize)>,
}

struct Lifetime {
    block: usize,
    position: usize,
    users: BTreeSet<usize>,
}

impl Lifetimes {
    pub(super) fn add_loop(&mut self, body: Range<usize>, starts: Vec<usize>) {
        self.loops.push((body, starts));
    }

    /// Records a definition or a use. A value's first mention is in the block that defines it.
    pub(super) fn mention(&mut self, value: SsaValue<'_>) {
        let Some((id, position)) = value.definition() else { return };
        let new = || Lifetime { block: self.current, position, users: BTreeSet::new() };
        self.values.entry(id).or_insert_with(new).users.insert(self.current);
    }

    pub(super) fn set_phi(&mut self, variable: Pointer, block: usize, position: usize) {
        self.phis.push((variable, block, position));
    }

    /// At the start of each loop's body, makes the variables that it writes undefined, unless they are live there.
    pub(super) fn end_at_loops(&self, asm: &Assembler, cfg: &Cfg<'_>) {
        let carried = self.values.iter().filter_map(|(&id, value)| {
            Some((asm.spill(id)?, value.position, value.live_blocks(cfg)))
        });
        // Several blocks may share the variable of a phi.
        let mut readers = BTreeMap::<_, BTreeSet<_>>::new();
        for &(variable, block, _) in &self.phis {
            readers.entry(variable.id).or_default().insert(block);
        }
        let phis = self.phis.iter().map(|&(it, _, at)| (it, at, readers[&it.id].clone()));
        let variables: Vec<_> = carried.chain(phis).collect();
        for (body, starts) in &self.loops {
            let dead = variables.iter().filter(|(_, position, live)| {
                body.contains(position) && !starts.iter().any(|start| live.contains(start))
            });
            let dead: BTreeMap<_, _> =
                dead.map(|&(variable, ..)| (variable.id, variable)).collect();
            if dead.len() >= MIN_DEAD_VARIABLES {
                asm.undefine_at(body.start, dead.into_values());
            }
        }
    }
}

impl Lifetime {
    /// The blocks in which the value is live-in.
    fn live_blocks(&self, cfg: &Cfg<'_>) -> BTreeSet<usize> {
        let (mut live, mut pending) = (BTreeSet::new(), Vec::from_iter(self.users.clone()));
        while let Some(block) = pending.pop() {
            if block != self.block && live.insert(block) {
                pending.extend(&cfg.predecessors[block]);
            }
        }
        live
    }
}
