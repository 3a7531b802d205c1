//! The sets of blocks that are interpreted, each by one interpreter.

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
    /// The blocks that are reached only between the marks of text, which this removes.
    ///
    /// They are one region unless the kernel has a collective or `takes_turns`. Items leave a shared
    /// interpreter at different times and might not meet again, and one that holds a lock would have to
    /// leave the loop of turns to reach it. So there each region has one entry.
    pub(super) fn all(kernel: Value<'m>, takes_turns: bool) -> Vec<Self> {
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
        let stays = |&number: &usize| {
            let block = cfg.blocks[number];
            number == 0 || left.contains(&block) || !block.instructions().into_iter().all(can_run)
        };
        let mut pending: Vec<_> = (0..cfg.blocks.len()).filter(stays).collect();
        let mut is_text = vec![true; cfg.blocks.len()];
        while let Some(block) = pending.pop() {
            if std::mem::take(&mut is_text[block]) {
                let next = cfg.successors[block].iter();
                pending.extend(next.filter(|&&next| !entered.contains(&cfg.blocks[next])));
            }
        }

        let heads = match takes_turns || kernel.instructions().into_iter().any(is_collective) {
            true => heads(&cfg, &is_text),
            false => vec![0; cfg.blocks.len()],
        };
        let mut regions = BTreeMap::<_, Vec<_>>::new();
        for number in (0..cfg.blocks.len()).filter(|&number| is_text[number]) {
            regions.entry(heads[number]).or_default().push(cfg.blocks[number]);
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

    pub(super) fn weight(&self) -> usize {
        text::compile_cost(self.instructions())
    }

    /// Leaves each exit a block with no phi and no other way in, each address a base plus bytes, and each
    /// operand a number or an instruction.
    pub(super) fn prepare(&mut self) {
        let mut exits: Vec<_> = self.blocks.iter().flat_map(|block| block.successors()).collect();
        let mut seen = HashSet::new();
        exits.retain(|&exit| !self.has(exit) && seen.insert(exit));
        exits.into_iter().for_each(|exit| self.gather_edges(exit));

        let addresses = self.instructions().into_iter();
        addresses.filter(|i| i.opcode() == Opcode::GetElementPtr).for_each(count_in_bytes);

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

    /// Leads the region's edges to `target` through a new block inside it, and then a new one outside.
    fn gather_edges(&mut self, target: Block<'m>) {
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

    /// Empties the blocks, once nothing leads to them.
    pub(super) fn erase(self) {
        self.instructions().into_iter().rev().for_each(Value::erase);
        self.blocks.into_iter().for_each(|block| Builder::at_end(block).unreachable());
    }
}

/// For each block of text, the only entry of the largest set of such blocks that it can be part of.
fn heads(cfg: &Cfg<'_>, is_text: &[bool]) -> Vec<usize> {
    let count = cfg.blocks.len();
    let mut is_head: Vec<_> =
        cfg.predecessors.iter().map(|all| all.iter().any(|&from| !is_text[from])).collect();
    loop {
        let mut heads: Vec<_> = (0..count).collect();
        let followers = |is_head: &[bool]| -> Vec<_> {
            (0..count).filter(|&block| is_text[block] && !is_head[block]).collect()
        };
        for block in followers(&is_head) {
            heads[block] = cfg.predecessors[block].iter().min().map_or(block, |&from| heads[from]);
        }
        let is_join = |&block: &usize| {
            cfg.predecessors[block].iter().any(|&from| heads[from] != heads[block])
        };
        // Only the first is certain: those after it may turn out to be in its set.
        match followers(&is_head).into_iter().find(is_join) {
            Some(join) => is_head[join] = true,
            None => return heads,
        }
    }
}

fn count_in_bytes(address: Value<'_>) {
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
