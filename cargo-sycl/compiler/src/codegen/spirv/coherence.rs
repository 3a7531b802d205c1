//! Finds whether work-items may communicate through buffers, and so which accesses must be coherent and which barriers
//! must order buffers.
//!
//! In GLSL's memory model, barriers and fences order only `Coherent` accesses, and those bypass the L1 cache. So they
//! are used only in a kernel that may communicate in this way. In either flavour, a barrier is cheaper if it need not
//! order buffers: on NVIDIA's driver it otherwise waits for all of the work-item's stores. The atomics of a look-back would
//! make every barrier order them, so a kernel can [promise](Builtin::AssumeLocalBarriers) that none has to.

use std::collections::HashSet;

use super::origin::{Origin, Origins};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Opcode, Ordering, Value};

pub(super) struct Coherence<'m> {
    /// Whether plain accesses to buffers must be coherent.
    pub(super) coherent: bool,
    /// The barriers that may separate conflicting accesses to a buffer.
    pub(super) buffer_barriers: HashSet<Value<'m>>,
    /// The stores that no barrier or release follows. No other work-item can observe them, so they need not be
    /// coherent.
    pub(super) last_stores: HashSet<Value<'m>>,
}

/// The strongest effect that some code may have on writable buffers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BufferEffect {
    None,
    Read,
    Write,
}

pub(super) fn is_invariant(access: Value<'_>) -> bool {
    access.has_metadata("invariant.load")
}

/// Whether `instruction` has release semantics, and whether it has acquire semantics.
pub(super) fn orders(instruction: Value<'_>) -> (bool, bool) {
    use Ordering::{AcqRel, Acquire, Release, SeqCst};
    let orderings = [instruction.ordering(), instruction.failure_ordering()];
    let any = |of: [Ordering; 3]| orderings.iter().flatten().any(|ordering| of.contains(ordering));
    (any([Release, AcqRel, SeqCst]), any([Acquire, AcqRel, SeqCst]))
}

impl<'m> Coherence<'m> {
    pub(super) fn of(cfg: &Cfg<'m>, origins: &Origins<'m>) -> Self {
        let use_of = |&instruction: &Value<'m>| match instruction.opcode() {
            _ if !origins.may_touch(instruction, Origin::Global) => BufferEffect::None,
            Opcode::Load if is_invariant(instruction) => BufferEffect::None,
            Opcode::Load => BufferEffect::Read,
            _ => BufferEffect::Write,
        };
        let strongest = |code: &[Value<'m>]| {
            code.iter().map(use_of).fold(BufferEffect::None, BufferEffect::max)
        };
        let blocks: Vec<_> = cfg.blocks.iter().map(|block| block.instructions()).collect();
        let own: Vec<_> = blocks.iter().map(|block| strongest(block)).collect();
        let (earlier, later) = (spread(&own, &cfg.successors), spread(&own, &cfg.predecessors));

        let is_promise =
            |&call: &Value<'m>| Builtin::called_by(call) == Some(Builtin::AssumeLocalBarriers);
        let are_local = blocks.iter().flatten().any(is_promise);
        let last_stores = last_stores(cfg, &blocks);
        let mut coherence = Self { coherent: false, buffer_barriers: HashSet::new(), last_stores };
        for (number, block) in blocks.iter().enumerate() {
            for (position, &instruction) in block.iter().enumerate() {
                coherence.coherent |= orders(instruction) != (false, false);
                let builtin = Builtin::called_by(instruction);
                if are_local
                    || !matches!(builtin, Some(Builtin::Barrier | Builtin::SubGroupBarrier))
                {
                    continue;
                }
                let before = earlier[number].max(strongest(&block[..position]));
                let after = later[number].max(strongest(&block[position..]));
                if before.min(after) != BufferEffect::None
                    && before.max(after) == BufferEffect::Write
                {
                    coherence.buffer_barriers.insert(instruction);
                    coherence.coherent |= before == BufferEffect::Write;
                }
            }
        }
        coherence
    }
}

fn last_stores<'m>(cfg: &Cfg<'m>, blocks: &[Vec<Value<'m>>]) -> HashSet<Value<'m>> {
    let publishes = |&instruction: &Value<'m>| {
        let builtin = Builtin::called_by(instruction);
        matches!(builtin, Some(Builtin::Barrier | Builtin::SubGroupBarrier))
            || orders(instruction).0
    };
    let mark = |block: &Vec<_>| {
        if block.iter().any(publishes) { BufferEffect::Write } else { BufferEffect::None }
    };
    let later = spread(&blocks.iter().map(mark).collect::<Vec<_>>(), &cfg.predecessors);
    let last_blocks = blocks.iter().zip(later).filter(|&(_, later)| later == BufferEffect::None);
    let ends = last_blocks.flat_map(|(block, _)| block.iter().rev().take_while(|i| !publishes(i)));
    ends.copied().filter(|instruction| instruction.opcode() == Opcode::Store).collect()
}

/// For each block, the strongest use in the blocks that reach it along `edges`.
fn spread(own: &[BufferEffect], edges: &[Vec<usize>]) -> Vec<BufferEffect> {
    let mut reaching = vec![BufferEffect::None; own.len()];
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
