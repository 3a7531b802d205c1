//! Versions the code behind a range check of the work-item's id, so that a work-group which is wholly in range runs a
//! copy without the check.
//!
//! Intel's CPU runtime masks every access behind a divergent branch, and a processor may stream masked accesses at two
//! thirds of its speed. A test of the whole work-group is a uniform branch.
//!
//! Needs two-way branches and no sub-group operations. Leaves each work-item's behaviour unchanged.

use std::collections::HashMap;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Block, Builder, IntPredicate, Module, Opcode, Value};

/// Longer code is seldom memory-bound.
const MAX_INSTRUCTIONS: usize = 128;

/// The test `start + id < end`, of the work-item's local id along `axis`.
struct Bound<'m> {
    start: Value<'m>,
    axis: Value<'m>,
    end: Value<'m>,
}

/// Considers only the first divergent branch.
pub(super) fn run(module: &Module) {
    let cfg = Cfg::of(builtin::kernel(module));
    let uniformity = Uniformity::of(&cfg, Scope::WorkGroup);
    let mut ends = cfg.blocks.iter().map(|block| block.terminator());
    let Some(branch) = ends.find(|&end| uniformity.diverges(end)) else { return };
    let Some(bounds) = branch.condition().and_then(bounds_of) else { return };
    if bounds.iter().any(|it| uniformity.diverges(it.start) || uniformity.diverges(it.end)) {
        return;
    }
    let Some(body) = body_behind(branch, &cfg) else { return };

    let (copy, head) = (copy_of(&body), branch.split_before());
    let builder = Builder::at_end(head);
    let wide = |word| builder.resize(word, module.int(64));
    let mut is_whole = module.bool(true);
    for Bound { start, axis, end } in bounds {
        let size = Builtin::HardwareGroupSize.call(&builder, &[axis]);
        let beyond = builder.binary(Opcode::Add, wide(start), wide(size));
        let fits = builder.compare(IntPredicate::Ule, beyond, wide(end));
        is_whole = builder.binary(Opcode::And, fits, is_whole);
    }
    builder.branch(is_whole, copy, branch.block());
}

/// The bounds that `condition` is the conjunction of.
fn bounds_of(condition: Value<'_>) -> Option<Vec<Bound<'_>>> {
    let both = |a, b| Some(bounds_of(a)?.into_iter().chain(bounds_of(b)?).collect());
    match (condition.opcode(), &condition.operands()[..]) {
        (Opcode::And, &[a, b]) => both(a, b),
        (Opcode::Select, &[a, b, otherwise]) if otherwise.as_u64() == Some(0) => both(a, b),
        (Opcode::ICmp, &[sum, end]) if condition.int_predicate() == IntPredicate::Ult => {
            let (Opcode::Add, &[a, b]) = (sum.opcode(), &sum.operands()[..]) else { return None };
            let is_id = |value| Builtin::called_by(value) == Some(Builtin::HardwareLocalId);
            let (start, id) = [(a, b), (b, a)].into_iter().find(|&(_, id)| is_id(id))?;
            Some(vec![Bound { start, axis: id.operand(0), end }])
        }
        _ => None,
    }
}

/// The blocks that the true edge of `branch` dominates, the entry first, if they can be cloned.
fn body_behind<'m>(branch: Value<'m>, cfg: &Cfg<'m>) -> Option<Vec<Block<'m>>> {
    let entry = branch.block().successors()[0];
    let first = cfg.number(entry)?;
    let inside = (0..cfg.blocks.len()).filter(|&block| cfg.dominates(first, block));
    let body: Vec<_> = inside.map(|block| cfg.blocks[block]).collect();
    let code: Vec<_> = body.iter().flat_map(|block| block.instructions()).collect();
    let mut exits = body.iter().flat_map(|it| it.successors()).filter(|to| !body.contains(to));
    let is_barrier = |&call: &Value<'m>| Builtin::called_by(call) == Some(Builtin::Barrier);
    let can_copy = entry.predecessors() == [branch.block()]
        && entry.phis().is_empty()
        && code.len() <= MAX_INSTRUCTIONS
        && !code.iter().any(is_barrier)
        && exits.all(|exit| exit.instructions().len() == 1 && exit.successors().is_empty());
    can_copy.then_some(body)
}

/// Clones the blocks, and returns the clone of the first. Each block of `body` comes after its dominators.
fn copy_of<'m>(body: &[Block<'m>]) -> Block<'m> {
    let blocks: HashMap<_, _> =
        body.iter().map(|&old| (old, old.function().append_block())).collect();
    let (mut values, mut phis) = (HashMap::new(), Vec::new());
    for old in body {
        let builder = Builder::at_end(blocks[old]);
        for instruction in old.instructions() {
            let copy = if instruction.opcode() == Opcode::Phi {
                phis.push(instruction);
                builder.phi(instruction.ty(), &[])
            } else {
                builder.copy_with(instruction, |it| values.get(&it).copied().unwrap_or(it))
            };
            values.insert(instruction, copy);
        }
        for (index, to) in old.successors().iter().enumerate() {
            blocks[old].set_successor(index, blocks.get(to).copied().unwrap_or(*to));
        }
    }
    for phi in phis {
        for (value, from) in phi.incoming() {
            values[&phi].add_incoming(values.get(&value).copied().unwrap_or(value), blocks[&from]);
        }
    }
    blocks[&body[0]]
}
