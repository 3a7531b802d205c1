//! Clones a region into the entry point. Values pass between its blocks in variables, which SROA later promotes.

use std::collections::HashMap;

use super::live_values::{LiveValues, Strategy};
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Builder, Opcode, Value};
use crate::transform::demote::Slot;

/// The ids and the private memory of the packet that the loop is at.
pub(super) struct Packet<'m> {
    pub(super) group_id: [Value<'m>; 3],
    pub(super) local_id: [Value<'m>; 3],
    pub(super) number: Value<'m>,
    pub(super) memory: Value<'m>,
}

/// Maps original values to the clones that are available in the current block.
pub(super) type Copies<'m> = HashMap<Value<'m>, Value<'m>>;

pub(super) struct Regions<'a, 'm> {
    cfg: &'a Cfg<'m>,
    starts: &'a [usize],
    live_values: &'a LiveValues<'m>,
    entry: Value<'m>,
    /// A variable for each value that is used outside its block.
    variables: HashMap<Value<'m>, Slot<'m>>,
    /// A variable for each phi, which its incoming edges write.
    phi_variables: HashMap<Value<'m>, Slot<'m>>,
}

impl<'a, 'm> Regions<'a, 'm> {
    pub(super) fn new(
        cfg: &'a Cfg<'m>,
        starts: &'a [usize],
        live_values: &'a LiveValues<'m>,
        entry: Value<'m>,
    ) -> Self {
        let (mut variables, mut phi_variables) = (HashMap::new(), HashMap::new());
        for value in cfg.blocks.iter().flat_map(|block| block.instructions()) {
            let is_far =
                |user: Value<'m>| user.block() != value.block() || user.opcode() == Opcode::Phi;
            if value.users().into_iter().any(is_far) {
                variables.insert(value, Slot::new(entry, value.ty()));
            }
            if value.opcode() == Opcode::Phi {
                phi_variables.insert(value, Slot::new(entry, value.ty()));
            }
        }
        for &(value, _) in live_values.needed.iter().flatten() {
            variables.entry(value).or_insert_with(|| Slot::new(entry, value.ty()));
        }
        Self { cfg, starts, live_values, entry, variables, phi_variables }
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    /// Loads the uniform values that a region needs, before its first packet overwrites them.
    pub(super) fn load_uniform(&self, region: usize, builder: &Builder<'m>) -> Copies<'m> {
        let uniform =
            self.live_values.needed[region].iter().filter_map(
                |&(value, strategy)| match strategy {
                    Strategy::Uniform(slot) => Some((value, slot.load(builder))),
                    _ => None,
                },
            );
        uniform.collect()
    }

    /// Clones the region, and terminates the builder's block with a jump to it. A packet exits to `end`, with the
    /// number of the next region in `next`, or zero if the kernel has returned. Returns the numbers that `next` may
    /// hold.
    pub(super) fn copy(
        &self,
        region: usize,
        builder: &Builder<'m>,
        packet: &Packet<'m>,
        uniform: Copies<'m>,
        next: Slot<'m>,
        end: Block<'m>,
    ) -> Vec<usize> {
        self.restore(region, builder, packet, uniform);
        let (cfg, start) = (self.cfg, self.starts[region]);
        let mut inside = cfg.reachable_after(start, |block| self.starts.contains(&block));
        inside[start] = true;
        let blocks: Vec<_> =
            inside.iter().map(|&is| is.then(|| self.entry.append_block())).collect();
        builder.jump(blocks[start].expect("a region holds its start"));

        let mut following = Vec::new();
        let mut leave = |builder: &Builder<'m>, to: usize| {
            following.extend((!following.contains(&to)).then_some(to));
            self.spill(to, builder, packet, &inside);
            next.store(builder, builder.module().u32(to as u32));
            builder.jump(end);
        };
        for (number, &old) in cfg.blocks.iter().enumerate() {
            let Some(new) = blocks[number] else { continue };
            let (builder, mut copies) = (Builder::at_end(new), Copies::new());
            let (terminator, successors) = (old.terminator(), &cfg.successors[number]);
            for value in old.instructions().into_iter().filter(|&value| value != terminator) {
                let copy = match self.phi_variables.get(&value) {
                    Some(slot) => slot.load(&builder),
                    None => self.instruction(value, &builder, packet, &copies),
                };
                self.define(value, copy, &builder, &mut copies);
            }
            for phi in successors.iter().flat_map(|&to| cfg.blocks[to].phis()) {
                let value = phi.incoming_from(old);
                self.phi_variables[&phi].store(&builder, self.operand(value, &builder, &copies));
            }
            match self.starts.iter().position(|start| successors.contains(start)) {
                Some(to) => leave(&builder, to),
                None if terminator.opcode() == Opcode::Ret => leave(&builder, 0),
                None => {
                    self.instruction(terminator, &builder, packet, &copies);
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
        packet: &Packet<'m>,
        mut copies: Copies<'m>,
    ) {
        for &(value, strategy) in &self.live_values.needed[region] {
            let copy = match strategy {
                Strategy::Rematerialised => self.instruction(value, builder, packet, &copies),
                Strategy::Uniform(_) => copies[&value],
                Strategy::Spilled(offset) => {
                    builder.load(value.ty(), builder.offset(packet.memory, offset), 1)
                }
            };
            self.define(value, copy, builder, &mut copies);
        }
    }

    /// Spills the values that `region` needs, if they are defined `inside` the region that ends here.
    fn spill(&self, region: usize, builder: &Builder<'m>, packet: &Packet<'m>, inside: &[bool]) {
        for &(value, strategy) in &self.live_values.needed[region] {
            let current = || self.variables[&value].load(builder);
            match strategy {
                _ if !self.cfg.number(value.block()).is_some_and(|block| inside[block]) => {}
                Strategy::Rematerialised => {}
                Strategy::Uniform(slot) => slot.store(builder, current()),
                Strategy::Spilled(offset) => {
                    _ = builder.store(current(), builder.offset(packet.memory, offset), 1)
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
        packet: &Packet<'m>,
        copies: &Copies<'m>,
    ) -> Value<'m> {
        let dimension = || value.operand(0).as_u64().expect("a dimension is a constant") as usize;
        match Builtin::called_by(value) {
            Some(Builtin::GroupId) => packet.group_id[dimension()],
            Some(Builtin::LocalId) => packet.local_id[dimension()],
            Some(Builtin::SubGroupId) => packet.number,
            Some(Builtin::PacketMemory) => packet.memory,
            _ => builder.copy_with(value, |operand| self.operand(operand, builder, copies)),
        }
    }
}
