//! Finds the values that are live across a barrier, and chooses whether to rematerialise or spill each.

use std::collections::HashMap;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::Uniformity;
use crate::codegen::cpu::dispatch_loop::is_cheap_and_pure;
use crate::codegen::cpu::variables::PacketMemory;
use crate::llvm::{Opcode, Value};
use crate::transform::demote::Slot;

/// The most varying instructions that are repeated to rematerialise one value. Uniform ones, such as most of an address
/// computation, are free: they are hoisted out of the loop over packets.
const MAX_REMATERIALISATION_COST: u32 = 24;

/// No spilled vector straddles a cache line.
const CACHE_LINE: u64 = 64;

/// How a value that is live across a barrier is made available after it.
#[derive(Clone, Copy)]
pub(super) enum Strategy<'m> {
    /// It is recomputed from ids, arguments and uniform values.
    Rematerialised,
    /// It is uniform across the work-group, and is stored once.
    Uniform(Slot<'m>),
    /// Each packet spills it at this offset in its private memory.
    Spilled(u64),
}

pub(super) struct LiveValues<'m> {
    /// For each region, the values that it needs from earlier regions, operands before their users.
    pub(super) needed: Vec<Vec<(Value<'m>, Strategy<'m>)>>,
}

impl<'m> LiveValues<'m> {
    /// `starts` are the first blocks of the regions. Uniform values get variables in the function `entry`.
    pub(super) fn plan(
        cfg: &Cfg<'m>,
        starts: &[usize],
        entry: Value<'m>,
        memory: &mut PacketMemory,
    ) -> Self {
        let mut live_values = Self { needed: vec![Vec::new(); starts.len()] };
        if starts.len() == 1 {
            return live_values;
        }
        let uniformity = Uniformity::with_strict_undef(cfg);
        let mut planner = Planner { cfg, uniformity, entry, costs: HashMap::new() };
        let mut strategies = HashMap::new();
        for value in cfg.blocks.iter().flat_map(|block| block.instructions()) {
            planner.compute_cost(value);
            let live = live_in(cfg, value);
            for (&start, needed) in starts.iter().zip(&mut live_values.needed) {
                if live.get(start) == Some(&true) {
                    planner.add(value, needed, &mut strategies, memory);
                }
            }
        }
        live_values
    }
}

struct Planner<'c, 'm> {
    cfg: &'c Cfg<'m>,
    uniformity: Uniformity<'m>,
    entry: Value<'m>,
    /// The cost of each value that can be rematerialised.
    costs: HashMap<Value<'m>, u32>,
}

impl<'m> Planner<'_, 'm> {
    fn is_uniform(&self, value: Value<'m>) -> bool {
        let by_all = |block| self.uniformity.is_uniform_block(block);
        self.cfg.number(value.block()).is_some_and(by_all) && !self.uniformity.diverges(value)
    }

    fn compute_cost(&mut self, value: Value<'m>) {
        if !is_cheap_and_pure(value) {
            return;
        }
        let operands = value.operands().into_iter().filter(|operand| operand.is_instruction());
        let cost_of =
            |operand| self.costs.get(&operand).copied().or(self.is_uniform(operand).then_some(0));
        let own = u32::from(!self.is_uniform(value));
        let cost = operands.map(cost_of).sum::<Option<u32>>().map(|cost| cost + own);
        if let Some(cost) = cost.filter(|&cost| cost <= MAX_REMATERIALISATION_COST) {
            self.costs.insert(value, cost);
        }
    }

    fn add(
        &self,
        value: Value<'m>,
        needed: &mut Vec<(Value<'m>, Strategy<'m>)>,
        strategies: &mut HashMap<Value<'m>, Strategy<'m>>,
        memory: &mut PacketMemory,
    ) {
        if needed.iter().any(|&(known, _)| known == value) {
            return;
        }
        let strategy = *strategies.entry(value).or_insert_with(|| match self.costs.get(&value) {
            Some(_) => Strategy::Rematerialised,
            None if self.is_uniform(value) => Strategy::Uniform(Slot::new(self.entry, value.ty())),
            None => {
                let bytes = value.ty().store_size();
                Strategy::Spilled(memory.reserve(bytes, bytes.next_power_of_two().min(CACHE_LINE)))
            }
        });
        if let Strategy::Rematerialised = strategy {
            let operands = value.operands().into_iter().filter(|operand| operand.is_instruction());
            operands.for_each(|operand| self.add(operand, needed, strategies, memory));
        }
        needed.push((value, strategy));
    }
}

/// Marks the blocks in which `value` is live-in. Empty if there are none.
fn live_in<'m>(cfg: &Cfg<'m>, value: Value<'m>) -> Vec<bool> {
    let mut uses = Vec::new();
    for user in value.users() {
        if user.opcode() == Opcode::Phi {
            let edges = user.incoming().into_iter().filter(|&(incoming, _)| incoming == value);
            uses.extend(edges.map(|(_, from)| from));
        } else {
            uses.push(user.block());
        }
    }
    let home = cfg.number(value.block());
    let mut pending: Vec<_> = uses.into_iter().filter_map(|block| cfg.number(block)).collect();
    let mut live = Vec::new();
    while let Some(block) = pending.pop() {
        if Some(block) != home {
            live.resize(cfg.blocks.len(), false);
            if !std::mem::replace(&mut live[block], true) {
                pending.extend(&cfg.predecessors[block]);
            }
        }
    }
    live
}
