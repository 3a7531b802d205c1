//! Tells a driver which variables hold nothing of use at the start of a loop.
//!
//! A driver cannot see which tests of the destination go together. So a variable that one guarded block
//! writes and another reads seems live all round every loop that holds them. In a woven recursion that is
//! hundreds of values, and the time to compile grows with the square of their number.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Assembler, Id, Pointer, Word};

/// A loop with fewer such variables is left as it is.
const MANY: usize = 32;

/// Blocks are the [`Cfg`]'s, and positions the [assembler's](Assembler::position).
#[derive(Default)]
pub(super) struct Lifetimes {
    /// The block whose instructions or edges are being written.
    pub(super) current: usize,
    /// The positions of each loop's body, and the blocks that control may be heading for at its start.
    loops: Vec<(Range<usize>, Vec<usize>)>,
    values: BTreeMap<Id, Lifetime>,
    /// The variable of a phi, its block, and the position of an edge that sets it.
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

    /// Notes a result or an operand. The first mention of a value is in the block that computes it.
    pub(super) fn mention(&mut self, value: Word<'_>) {
        let Some((id, position)) = value.definition() else { return };
        let new = || Lifetime { block: self.current, position, users: BTreeSet::new() };
        self.values.entry(id).or_insert_with(new).users.insert(self.current);
    }

    pub(super) fn set_phi(&mut self, variable: Pointer, block: usize, position: usize) {
        self.phis.push((variable, block, position));
    }

    /// Makes each variable that a loop writes undefined at its start, unless it is needed there.
    pub(super) fn end_at_loops(&self, asm: &Assembler, cfg: &Cfg<'_>) {
        let carried = self.values.iter().filter_map(|(&id, value)| {
            Some((asm.carrier(id)?, value.position, value.live_blocks(cfg)))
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
            if dead.len() >= MANY {
                asm.undefine_at(body.start, dead.into_values());
            }
        }
    }
}

impl Lifetime {
    /// The blocks that need the value on entry.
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
