//! Which values outlive a barrier, and the cheapest way to have each again afterwards.

use std::collections::HashMap;

use crate::analysis::cfg::Cfg;
use crate::analysis::uniformity::Uniformity;
use crate::codegen::cpu::dispatch_loop::is_cheap_and_pure;
use crate::codegen::cpu::variables::PacketMemory;
use crate::llvm::{Opcode, Value};
use crate::transform::demote::Slot;

/// The most instructions that are repeated to make one value again. Most of an address is the same
/// for all runs, and so is done once.
const MOST_REPEATED: u32 = 24;

/// A cache line, which no saved vector straddles.
const LINE: u64 = 64;

#[derive(Clone, Copy)]
pub(super) enum Way<'m> {
    /// It is computed again from ids, arguments and shared values.
    Repeated,
    /// It is the same for all runs, and is kept once.
    Shared(Slot<'m>),
    /// Each run keeps it at this offset in its memory.
    Saved(u64),
}

pub(super) struct Kept<'m> {
    /// For each region, what it needs from earlier ones, operands first.
    pub(super) needed: Vec<Vec<(Value<'m>, Way<'m>)>>,
}

impl<'m> Kept<'m> {
    /// `starts` are the first blocks of the regions. Shared values are variables of `entry`.
    pub(super) fn plan(
        cfg: &Cfg<'m>,
        starts: &[usize],
        entry: Value<'m>,
        memory: &mut PacketMemory,
    ) -> Self {
        let mut kept = Self { needed: vec![Vec::new(); starts.len()] };
        if starts.len() == 1 {
            return kept;
        }
        let uniformity = Uniformity::with_strict_undef(cfg);
        let mut planner = Planner { cfg, uniformity, entry, costs: HashMap::new() };
        let mut ways = HashMap::new();
        for value in cfg.blocks.iter().flat_map(|block| block.instructions()) {
            planner.rate(value);
            let live = live_in(cfg, value);
            for (&start, needed) in starts.iter().zip(&mut kept.needed) {
                if live.get(start) == Some(&true) {
                    planner.add(value, needed, &mut ways, memory);
                }
            }
        }
        kept
    }
}

struct Planner<'c, 'm> {
    cfg: &'c Cfg<'m>,
    uniformity: Uniformity<'m>,
    entry: Value<'m>,
    /// Of the values that can be repeated.
    costs: HashMap<Value<'m>, u32>,
}

impl<'m> Planner<'_, 'm> {
    fn is_shared(&self, value: Value<'m>) -> bool {
        let by_all = |block| self.uniformity.is_uniform_block(block);
        self.cfg.number(value.block()).is_some_and(by_all) && !self.uniformity.diverges(value)
    }

    fn rate(&mut self, value: Value<'m>) {
        if !is_cheap_and_pure(value) {
            return;
        }
        let operands = value.operands().into_iter().filter(|operand| operand.is_instruction());
        let cost_of =
            |operand| self.costs.get(&operand).copied().or(self.is_shared(operand).then_some(0));
        let own = u32::from(!self.is_shared(value));
        let cost = operands.map(cost_of).sum::<Option<u32>>().map(|cost| cost + own);
        if let Some(cost) = cost.filter(|&cost| cost <= MOST_REPEATED) {
            self.costs.insert(value, cost);
        }
    }

    fn add(
        &self,
        value: Value<'m>,
        needed: &mut Vec<(Value<'m>, Way<'m>)>,
        ways: &mut HashMap<Value<'m>, Way<'m>>,
        memory: &mut PacketMemory,
    ) {
        if needed.iter().any(|&(known, _)| known == value) {
            return;
        }
        let way = *ways.entry(value).or_insert_with(|| match self.costs.get(&value) {
            Some(_) => Way::Repeated,
            None if self.is_shared(value) => Way::Shared(Slot::new(self.entry, value.ty())),
            None => {
                let bytes = value.ty().store_size();
                Way::Saved(memory.reserve(bytes, bytes.next_power_of_two().min(LINE)))
            }
        });
        if let Way::Repeated = way {
            let operands = value.operands().into_iter().filter(|operand| operand.is_instruction());
            operands.for_each(|operand| self.add(operand, needed, ways, memory));
        }
        needed.push((value, way));
    }
}

/// Marks the blocks at whose start `value` is still to be used. Empty if there is none.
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
