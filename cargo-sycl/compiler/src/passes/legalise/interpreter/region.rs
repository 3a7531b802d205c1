//! Finds the regions to interpret. A region is a set of blocks that share one interpreter.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::bytecode;
use crate::analysis::cfg::Cfg;
use crate::ir::builtin::Builtin;
use crate::llvm::{Block, Builder, Opcode, Value};
use crate::passes::kernel::text;

pub(super) struct Region<'m> {
    blocks: Vec<Block<'m>>,
    members: HashSet<Block<'m>>,
}

fn is_collective(instruction: Value<'_>) -> bool {
    Builtin::called_by(instruction).is_some_and(Builtin::is_convergent)
}

impl<'m> Region<'m> {
    /// The blocks that are reachable only between the markers of formatting code. Removes the markers.
    ///
    /// They form one region, unless the kernel has a convergent operation or a spin loop. Then each region has a single
    /// entry, for two reasons. Work-items leave a shared interpreter at different times and might not reconverge. And
    /// one that holds a lock would have to leave its spin loop's dispatch loop to reach the interpreter.
    pub(super) fn all(kernel: Value<'m>, has_spin_loop: bool) -> Vec<Self> {
        let [entered, left] = [Builtin::EnterText, Builtin::LeaveText].map(|builtin| {
            let marks = builtin.calls(kernel.module());
            for &mark in &marks {
                mark.start_block();
            }
            marks
        });
        let [entered, left] = [entered, left].map(|marks| {
            let blocks: HashSet<_> = marks.iter().map(|mark| mark.block()).collect();
            marks.into_iter().for_each(Value::erase);
            blocks
        });

        let cfg = Cfg::of(kernel);
        let can_run = |i| !is_collective(i) && bytecode::can_encode(i);
        let stays_compiled = |&number: &usize| {
            let block = cfg.blocks[number];
            number == 0 || left.contains(&block) || !block.instructions().into_iter().all(can_run)
        };
        let mut pending: Vec<_> = (0..cfg.blocks.len()).filter(stays_compiled).collect();
        let mut is_interpreted = vec![true; cfg.blocks.len()];
        while let Some(block) = pending.pop() {
            if std::mem::take(&mut is_interpreted[block]) {
                let next = cfg.successors[block].iter();
                pending.extend(next.filter(|&&next| !entered.contains(&cfg.blocks[next])));
            }
        }

        let single_entries =
            match has_spin_loop || kernel.instructions().into_iter().any(is_collective) {
                true => single_entries(&cfg, &is_interpreted),
                false => vec![0; cfg.blocks.len()],
            };
        let mut regions = BTreeMap::<_, Vec<_>>::new();
        for number in (0..cfg.blocks.len()).filter(|&number| is_interpreted[number]) {
            regions.entry(single_entries[number]).or_default().push(cfg.blocks[number]);
        }
        let new = |blocks: Vec<_>| Self { members: blocks.iter().copied().collect(), blocks };
        regions.into_values().map(new).collect()
    }

    pub(super) fn has(&self, block: Block<'m>) -> bool {
        self.members.contains(&block)
    }

    pub(super) fn defines(&self, value: Value<'m>) -> bool {
        value.is_instruction() && self.has(value.block())
    }

    fn instructions(&self) -> Vec<Value<'m>> {
        self.blocks.iter().flat_map(|block| block.instructions()).collect()
    }

    pub(super) fn compile_cost(&self) -> usize {
        text::compile_cost(self.instructions())
    }

    /// Leaves each exit a dedicated block without phis, each `getelementptr` a base plus one byte offset, and each
    /// input an immediate or an instruction.
    pub(super) fn prepare(&mut self) {
        let mut exits: Vec<_> = self.blocks.iter().flat_map(|block| block.successors()).collect();
        let mut seen = HashSet::new();
        exits.retain(|&exit| !self.has(exit) && seen.insert(exit));
        exits.into_iter().for_each(|exit| self.add_dedicated_exit(exit));

        let addresses = self.instructions().into_iter();
        addresses.filter(|i| i.opcode() == Opcode::GetElementPtr).for_each(to_byte_offsets);

        let start = Builder::at_start(self.blocks[0].function().entry_block());
        let mut computed = HashMap::new();
        for instruction in self.instructions() {
            for index in bytecode::inputs(instruction) {
                let operand = instruction.operand(index);
                if !operand.is_instruction() && bytecode::immediate(operand).is_none() {
                    let value = *computed.entry(operand).or_insert_with(|| start.freeze(operand));
                    instruction.set_operand(index, value);
                }
            }
        }
    }

    /// Routes the region's edges to `target` through two new blocks, the first inside the region and the second
    /// outside.
    fn add_dedicated_exit(&mut self, target: Block<'m>) {
        let [inside, outside] = [(); 2].map(|()| target.insert_before());
        let builder = Builder::at_end(inside);
        for phi in target.phis() {
            let (own, mut others): (Vec<_>, Vec<_>) =
                phi.incoming().into_iter().partition(|&(_, from)| self.has(from));
            others.push((builder.phi(phi.ty(), &own), outside));
            phi.with_incoming(&others);
        }
        for from in target.predecessors().into_iter().filter(|&from| self.has(from)) {
            from.redirect(target, inside);
        }
        builder.jump(outside);
        Builder::at_end(outside).jump(target);
        self.blocks.push(inside);
        self.members.insert(inside);
    }

    /// Empties the blocks, once they are unreachable.
    pub(super) fn erase(self) {
        self.instructions().into_iter().rev().for_each(Value::erase);
        self.blocks.into_iter().for_each(|block| Builder::at_end(block).unreachable());
    }
}

/// Partitions the interpreted blocks into maximal single-entry sets. Returns the entry of each block's set.
fn single_entries(cfg: &Cfg<'_>, is_interpreted: &[bool]) -> Vec<usize> {
    let count = cfg.blocks.len();
    let mut is_entry: Vec<_> =
        cfg.predecessors.iter().map(|all| all.iter().any(|&from| !is_interpreted[from])).collect();
    loop {
        let mut single_entries: Vec<_> = (0..count).collect();
        let followers = |is_entry: &[bool]| -> Vec<_> {
            (0..count).filter(|&block| is_interpreted[block] && !is_entry[block]).collect()
        };
        for block in followers(&is_entry) {
            single_entries[block] =
                cfg.predecessors[block].iter().min().map_or(block, |&from| single_entries[from]);
        }
        let is_join = |&block: &usize| {
            cfg.predecessors[block]
                .iter()
                .any(|&from| single_entries[from] != single_entries[block])
        };
        // Only the first such join is certainly an entry: later ones may turn out to be in its set.
        match followers(&is_entry).into_iter().find(is_join) {
            Some(join) => is_entry[join] = true,
            None => return single_entries,
        }
    }
}

fn to_byte_offsets(address: Value<'_>) {
    let (builder, module) = (Builder::before(address), address.module());
    let (constant, scaled) = address.offsets();
    let mut sum = address.operand(0);
    for (index, stride) in scaled {
        let mut bytes = builder.cast(Opcode::SExt, index, module.int(64));
        if stride != 1 {
            bytes = builder.binary(Opcode::Mul, bytes, module.u64(stride));
        }
        sum = builder.element(module.int(8), sum, bytes);
    }
    if constant != 0 {
        sum = builder.element(module.int(8), sum, module.u64(constant.cast_unsigned()));
    }
    address.replace(sum);
}
