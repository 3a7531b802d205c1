//! Copies a region into the entry. Values pass between its blocks in variables, which SROA promotes.

use std::collections::HashMap;

use super::kept::{Kept, Way};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Builder, Opcode, Value};
use crate::transform::demote::Slot;

/// The run whose turn it is.
pub(super) struct Place<'m> {
    pub(super) group_id: [Value<'m>; 3],
    pub(super) local_id: [Value<'m>; 3],
    pub(super) number: Value<'m>,
    pub(super) memory: Value<'m>,
}

/// The copies of some values that a block has at hand.
pub(super) type Copies<'m> = HashMap<Value<'m>, Value<'m>>;

pub(super) struct Regions<'a, 'm> {
    cfg: &'a Cfg<'m>,
    starts: &'a [usize],
    kept: &'a Kept<'m>,
    entry: Value<'m>,
    /// For each value that is used outside its block.
    variables: HashMap<Value<'m>, Slot<'m>>,
    /// For each phi, what the last edge brought.
    arriving: HashMap<Value<'m>, Slot<'m>>,
}

impl<'a, 'm> Regions<'a, 'm> {
    pub(super) fn new(
        cfg: &'a Cfg<'m>,
        starts: &'a [usize],
        kept: &'a Kept<'m>,
        entry: Value<'m>,
    ) -> Self {
        let (mut variables, mut arriving) = (HashMap::new(), HashMap::new());
        for value in cfg.blocks.iter().flat_map(|block| block.instructions()) {
            let is_far =
                |user: Value<'m>| user.block() != value.block() || user.opcode() == Opcode::Phi;
            if value.users().into_iter().any(is_far) {
                variables.insert(value, Slot::new(entry, value.ty()));
            }
            if value.opcode() == Opcode::Phi {
                arriving.insert(value, Slot::new(entry, value.ty()));
            }
        }
        for &(value, _) in kept.needed.iter().flatten() {
            variables.entry(value).or_insert_with(|| Slot::new(entry, value.ty()));
        }
        Self { cfg, starts, kept, entry, variables, arriving }
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    /// Reads the shared values of a region, before its first run overwrites them.
    pub(super) fn load_shared(&self, region: usize, builder: &Builder<'m>) -> Copies<'m> {
        let shared = self.kept.needed[region].iter().filter_map(|&(value, way)| match way {
            Way::Shared(slot) => Some((value, slot.load(builder))),
            _ => None,
        });
        shared.collect()
    }

    /// Ends the builder's block with the region. A run leaves it for `end`, with the number of the next
    /// region in `next`, or zero after the last. Returns the numbers that it may leave.
    pub(super) fn copy(
        &self,
        region: usize,
        builder: &Builder<'m>,
        place: &Place<'m>,
        shared: Copies<'m>,
        next: Slot<'m>,
        end: Block<'m>,
    ) -> Vec<usize> {
        self.restore(region, builder, place, shared);
        let (cfg, start) = (self.cfg, self.starts[region]);
        let mut inside = cfg.reachable_after(start, |block| self.starts.contains(&block));
        inside[start] = true;
        let blocks: Vec<_> =
            inside.iter().map(|&is| is.then(|| self.entry.append_block())).collect();
        builder.jump(blocks[start].expect("a region holds its start"));

        let mut following = Vec::new();
        let mut leave = |builder: &Builder<'m>, to: usize| {
            following.extend((!following.contains(&to)).then_some(to));
            self.save(to, builder, place, &inside);
            next.store(builder, builder.module().u32(to as u32));
            builder.jump(end);
        };
        for (number, &old) in cfg.blocks.iter().enumerate() {
            let Some(new) = blocks[number] else { continue };
            let (builder, mut copies) = (Builder::at_end(new), Copies::new());
            let (terminator, successors) = (old.terminator(), &cfg.successors[number]);
            for value in old.instructions().into_iter().filter(|&value| value != terminator) {
                let copy = match self.arriving.get(&value) {
                    Some(slot) => slot.load(&builder),
                    None => self.instruction(value, &builder, place, &copies),
                };
                self.define(value, copy, &builder, &mut copies);
            }
            for phi in successors.iter().flat_map(|&to| cfg.blocks[to].phis()) {
                let value = phi.incoming_from(old);
                self.arriving[&phi].store(&builder, self.operand(value, &builder, &copies));
            }
            match self.starts.iter().position(|start| successors.contains(start)) {
                Some(to) => leave(&builder, to),
                None if terminator.opcode() == Opcode::Ret => leave(&builder, 0),
                None => {
                    self.instruction(terminator, &builder, place, &copies);
                    for (edge, &to) in successors.iter().enumerate() {
                        new.set_successor(edge, blocks[to].expect("only a barrier ends a region"));
                    }
                }
            }
        }
        following
    }

    fn restore(
        &self,
        region: usize,
        builder: &Builder<'m>,
        place: &Place<'m>,
        mut copies: Copies<'m>,
    ) {
        for &(value, way) in &self.kept.needed[region] {
            let copy = match way {
                Way::Repeated => self.instruction(value, builder, place, &copies),
                Way::Shared(_) => copies[&value],
                Way::Saved(offset) => {
                    builder.load(value.ty(), builder.offset(place.memory, offset), 1)
                }
            };
            self.define(value, copy, builder, &mut copies);
        }
    }

    /// Keeps what `region` needs, of the values that are made `inside` the one that ends here.
    fn save(&self, region: usize, builder: &Builder<'m>, place: &Place<'m>, inside: &[bool]) {
        for &(value, way) in &self.kept.needed[region] {
            let current = || self.variables[&value].load(builder);
            match way {
                _ if !self.cfg.number(value.block()).is_some_and(|block| inside[block]) => {}
                Way::Repeated => {}
                Way::Shared(slot) => slot.store(builder, current()),
                Way::Saved(offset) => {
                    _ = builder.store(current(), builder.offset(place.memory, offset), 1)
                }
            }
        }
    }

    fn define(
        &self,
        value: Value<'m>,
        copy: Value<'m>,
        builder: &Builder<'m>,
        copies: &mut Copies<'m>,
    ) {
        copies.insert(value, copy);
        if let Some(slot) = self.variables.get(&value) {
            slot.store(builder, copy);
        }
    }

    fn operand(&self, value: Value<'m>, builder: &Builder<'m>, copies: &Copies<'m>) -> Value<'m> {
        match copies.get(&value) {
            Some(&copy) => copy,
            None => self.variables.get(&value).map_or(value, |slot| slot.load(builder)),
        }
    }

    fn instruction(
        &self,
        value: Value<'m>,
        builder: &Builder<'m>,
        place: &Place<'m>,
        copies: &Copies<'m>,
    ) -> Value<'m> {
        let dimension = || value.operand(0).as_u64().expect("a dimension is a constant") as usize;
        match Builtin::called_by(value) {
            Some(Builtin::GroupId) => place.group_id[dimension()],
            Some(Builtin::LocalId) => place.local_id[dimension()],
            Some(Builtin::SubGroupId) => place.number,
            Some(Builtin::PacketMemory) => place.memory,
            _ => builder.copy_with(value, |operand| self.operand(operand, builder, copies)),
        }
    }
}
