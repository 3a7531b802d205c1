//! How work-items pass data to each other through buffers.
//!
//! In GLSL's memory model, barriers and fences order only the accesses that are `Coherent`, and those
//! bypass the nearest cache. So they are used only in a kernel that may pass data in this way. In
//! either flavour, a barrier that need not order buffers is the cheaper for it.

use std::collections::HashSet;

use super::origin::{Origin, Origins};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Ordering, Value};

pub(super) struct Sharing<'m> {
    /// Whether plain accesses to buffers must be coherent.
    pub(super) coherent: bool,
    /// The barriers that may stand between conflicting accesses to a buffer.
    pub(super) buffer_barriers: HashSet<Value<'m>>,
    /// The stores that no barrier or fence follows. No other item learns of them, so they need not be
    /// coherent.
    pub(super) last_stores: HashSet<Value<'m>>,
}

/// What some code may do to buffers that the launch can change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    Read,
    Write,
}

pub(super) fn is_invariant(access: Value<'_>) -> bool {
    access.has_metadata("invariant.load")
}

/// Whether `instruction` orders earlier accesses before itself, and whether later ones after itself.
pub(super) fn orders(instruction: Value<'_>) -> (bool, bool) {
    use Ordering::{AcqRel, Acquire, Release, SeqCst};
    let orderings = [instruction.ordering(), instruction.failure_ordering()];
    let any = |of: [Ordering; 3]| orderings.iter().flatten().any(|ordering| of.contains(ordering));
    (any([Release, AcqRel, SeqCst]), any([Acquire, AcqRel, SeqCst]))
}

impl<'m> Sharing<'m> {
    pub(super) fn of(cfg: &Cfg<'m>, origins: &Origins<'m>) -> Self {
        let use_of = |&instruction: &Value<'m>| match instruction.opcode() {
            _ if !origins.may_touch(instruction, Origin::Global) => Use::None,
            Opcode::Load if is_invariant(instruction) => Use::None,
            Opcode::Load => Use::Read,
            _ => Use::Write,
        };
        let strongest = |code: &[Value<'m>]| code.iter().map(use_of).fold(Use::None, Use::max);
        let blocks: Vec<_> = cfg.blocks.iter().map(|block| block.instructions()).collect();
        let own: Vec<_> = blocks.iter().map(|block| strongest(block)).collect();
        let (earlier, later) = (spread(&own, &cfg.successors), spread(&own, &cfg.predecessors));

        let last_stores = last_stores(cfg, &blocks);
        let mut sharing = Self { coherent: false, buffer_barriers: HashSet::new(), last_stores };
        for (number, block) in blocks.iter().enumerate() {
            for (position, &instruction) in block.iter().enumerate() {
                sharing.coherent |= orders(instruction) != (false, false);
                let builtin = Builtin::called_by(instruction);
                if !matches!(builtin, Some(Builtin::Barrier | Builtin::SubGroupBarrier)) {
                    continue;
                }
                let before = earlier[number].max(strongest(&block[..position]));
                let after = later[number].max(strongest(&block[position..]));
                if before.min(after) != Use::None && before.max(after) == Use::Write {
                    sharing.buffer_barriers.insert(instruction);
                    sharing.coherent |= before == Use::Write;
                }
            }
        }
        sharing
    }
}

fn last_stores<'m>(cfg: &Cfg<'m>, blocks: &[Vec<Value<'m>>]) -> HashSet<Value<'m>> {
    let publishes = |&instruction: &Value<'m>| {
        let builtin = Builtin::called_by(instruction);
        matches!(builtin, Some(Builtin::Barrier | Builtin::SubGroupBarrier))
            || orders(instruction).0
    };
    let mark = |block: &Vec<_>| if block.iter().any(publishes) { Use::Write } else { Use::None };
    let later = spread(&blocks.iter().map(mark).collect::<Vec<_>>(), &cfg.predecessors);
    let last_blocks = blocks.iter().zip(later).filter(|&(_, later)| later == Use::None);
    let ends = last_blocks.flat_map(|(block, _)| block.iter().rev().take_while(|i| !publishes(i)));
    ends.copied().filter(|instruction| instruction.opcode() == Opcode::Store).collect()
}

/// For each block, the strongest use in the blocks from which `edges` lead to it.
fn spread(own: &[Use], edges: &[Vec<usize>]) -> Vec<Use> {
    let mut reaching = vec![Use::None; own.len()];
    let mut pending: Vec<_> = (0..own.len()).collect();
    while let Some(from) = pending.pop() {
        let leaving = reaching[from].max(own[from]);
        for &to in &edges[from] {
            if reaching[to] < leaving {
                reaching[to] = leaving;
                pending.push(to);
            }
        }
    }
    reaching
}
