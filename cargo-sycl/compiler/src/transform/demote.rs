//! Demotes SSA values to stack slots, like LLVM's `reg2mem`, so that a pass may add any edge to a
//! function. SROA promotes them again.
//!
//! Leaves no phi, and no use of an instruction outside its own block, except for the entry's
//! `alloca`s and, after [`for_dispatch_loop`], constant offsets into them.

use std::collections::{HashMap, HashSet};

use crate::analysis::cfg::Cfg;
use crate::llvm::{Block, Builder, Opcode, Space, Type, Value};

pub(crate) fn run(function: Value<'_>) {
    demote(function, |_| false);
}

/// Like [`run`], but hoists constant offsets into `alloca`s to the entry instead of demoting them.
/// [`pool_across`] could not pool their slots, so each would appear live everywhere.
pub(crate) fn for_dispatch_loop(kernel: Value<'_>) {
    let entry = kernel.entry_block();
    for address in kernel.instructions() {
        if address.block() != entry && is_constant_stack_address(address, entry) {
            Builder::before(entry.terminator()).take(address);
        }
    }
    demote(kernel, |value| is_constant_stack_address(value, entry));
}

fn demote<'m>(function: Value<'m>, stays: impl Fn(Value<'m>) -> bool) {
    let entry = function.entry_block();
    for phi in function.blocks().into_iter().flat_map(|block| block.phis()) {
        let slot = Slot::new(function, phi.ty());
        for (value, from) in phi.incoming() {
            slot.store(&Builder::before(from.terminator()), value);
        }
        phi.replace(slot.load(&Builder::after(phi)));
    }
    for value in function.instructions() {
        let block = value.block();
        let mut outside_users = value.users();
        outside_users.retain(|user| user.block() != block);
        let dominates_all = block == entry && (value.opcode() == Opcode::Alloca || stays(value));
        if outside_users.is_empty() || dominates_all {
            continue;
        }
        let slot = Slot::new(function, value.ty());
        slot.store(&Builder::after(value), value);
        for user in outside_users {
            user.replace_operand(value, slot.load(&Builder::before(user)));
        }
    }
}

fn is_constant_stack_address<'m>(address: Value<'m>, entry: Block<'m>) -> bool {
    let is_in_variable = |base: Value<'m>| {
        base.is_instruction()
            && base.block() == entry
            && (base.opcode() == Opcode::Alloca || is_constant_stack_address(base, entry))
    };
    matches!(address.opcode(), Opcode::GetElementPtr | Opcode::AddrSpaceCast)
        && is_in_variable(address.operand(0))
        && address.operands()[1..].iter().all(|index| index.is_constant())
}

/// Reduces register pressure across a dispatch loop. Needs [`for_dispatch_loop`].
///
/// The loop will lead from the end of the first block of each of `edges` to the second, which has
/// no other predecessor. A value that is live on one edge would then appear live on all, and hold a
/// register throughout. So values cross the loop in a shared pool of slots, which is only as large
/// as the edge with the most live values needs.
pub(crate) fn pool_across<'m>(function: Value<'m>, edges: &[(Block<'m>, Block<'m>)]) {
    let cfg = Cfg::of(function);
    let slots = function.entry_block().instructions().into_iter().filter_map(Slot::shareable);
    let live: Vec<_> = slots.map(|slot| (slot, slot.live_in(&cfg))).collect();
    let mut pool: Vec<Slot<'m>> = Vec::new();
    let mut assignments = HashMap::new();
    for &(_, to) in edges {
        let (mut free, mut pairs) = (pool.clone(), Vec::new());
        for &(slot, _) in live.iter().filter(|(_, blocks)| blocks.contains(&to)) {
            let shared = match free.iter().position(|it| it.ty() == slot.ty()) {
                Some(index) => free.remove(index),
                None => *pool.push_mut(Slot::new(function, slot.ty())),
            };
            pairs.push((slot, shared));
        }
        assignments.insert(to, pairs);
    }
    // Storing poison makes the pool dead on both sides of the loop.
    let empty =
        |builder: &Builder<'m>| pool.iter().for_each(|it| it.store(builder, it.ty().poison()));
    for &(from, to) in edges {
        let save = Builder::before(from.terminator());
        empty(&save);
        assignments[&to].iter().for_each(|(slot, shared)| shared.store(&save, slot.load(&save)));
    }
    for (to, pairs) in edges.iter().filter_map(|(_, to)| assignments.remove_entry(to)) {
        let restore = Builder::at_start(to);
        pairs.iter().for_each(|(slot, shared)| slot.store(&restore, shared.load(&restore)));
        empty(&restore);
    }
}

/// A stack slot: an `alloca` in the entry block.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'m>(Value<'m>);

impl<'m> Slot<'m> {
    pub(crate) fn new(function: Value<'m>, ty: Type<'m>) -> Self {
        Self(Builder::at_start(function.entry_block()).alloca(ty, 1))
    }

    fn ty(self) -> Type<'m> {
        self.0.allocated_type()
    }

    pub(crate) fn load(self, builder: &Builder<'m>) -> Value<'m> {
        builder.load(self.ty(), self.0, 1)
    }

    pub(crate) fn store(self, builder: &Builder<'m>, value: Value<'m>) {
        builder.store(value, self.0, 1);
    }

    /// The slot, if `variable` is an `alloca` that is only loaded and stored whole. Excludes one
    /// that may hold a pointer to private memory, since targets must know which `alloca` that
    /// points to.
    fn shareable(variable: Value<'m>) -> Option<Self> {
        let ty = (variable.opcode() == Opcode::Alloca).then(|| variable.allocated_type())?;
        let is_whole = |access: &Value<'m>| match access.opcode() {
            Opcode::Load => access.ty() == ty,
            Opcode::Store => access.operand(0) != variable && access.operand(0).ty() == ty,
            _ => false,
        };
        let is_private = matches!(ty.space(), Some(Space::Generic | Space::Private));
        (!is_private && variable.users().iter().all(is_whole)).then_some(Self(variable))
    }

    /// The blocks at whose start this slot is live.
    fn live_in(self, cfg: &Cfg<'m>) -> HashSet<Block<'m>> {
        let users = self.0.users();
        let blocks: HashSet<_> = users.iter().map(|user| user.block()).collect();
        let reads_first = |block: &Block<'m>| {
            let first = block.instructions().into_iter().find(|it| users.contains(it));
            first.is_some_and(|access| access.opcode() == Opcode::Load)
        };
        let (reading, writing): (Vec<_>, Vec<_>) = blocks.into_iter().partition(reads_first);
        let reading: Vec<_> = reading.into_iter().filter_map(|block| cfg.number(block)).collect();
        let before = cfg.reaching_within(&reading, |block| writing.contains(&cfg.blocks[block]));
        (0..before.len()).filter(|&block| before[block]).map(|block| cfg.blocks[block]).collect()
    }
}
