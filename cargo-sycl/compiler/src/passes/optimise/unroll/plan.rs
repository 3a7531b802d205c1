//! Decides which of a loop's tests and loads can be done for several iterations before the first of them starts.
//!
//! Each such instruction gets a *stage*. A load comes in a later stage than every test that precedes it in its iteration,
//! and a test in the stage of the latest load that it needs. So stage 0 has the tests of the loop's counters.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::likely;
use crate::analysis::cfg::Cfg;
use crate::analysis::origin::{Access, sources};
use crate::ir::builtin::Builtin;
use crate::ir::intrinsic;
use crate::llvm::{Block, Opcode, Value};

/// An innermost loop in LLVM's simplified and loop-closed forms.
pub(super) struct Plan<'m> {
    pub(super) iterations: Iterations,
    pub(super) preheader: Block<'m>,
    /// The blocks to copy, in reverse post-order from the header to the latch.
    pub(super) blocks: Vec<Block<'m>>,
    /// The stage of each instruction that can be done early.
    stages: HashMap<Value<'m>, u32>,
    /// The exits that can be tested early.
    pub(super) exits: Vec<Exit<'m>>,
    /// The loads that can be done early.
    pub(super) loads: Vec<Value<'m>>,
    /// The addresses that every iteration accesses.
    pub(super) addresses: Vec<Value<'m>>,
    /// The last stage that may come before a check of an earlier iteration, which might have ended the loop. Its loads
    /// must be tested against their buffers' sizes.
    pub(super) last_speculative_stage: u32,
}

/// How a loop's iterations are related.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Iterations {
    Sequential,
    /// Each is a work-item, so they may be interleaved in any way. The unrolled copy then has only the likely side of each
    /// branch on ids, such as a test of the launch's range or for the border of an image.
    WorkItems,
}

/// A branch out of the loop, or to a side that the copy leaves out.
#[derive(Clone, Copy)]
pub(super) struct Exit<'m> {
    pub(super) branch: Value<'m>,
    /// The value of its condition that stays in the loop.
    pub(super) stays_if: bool,
}

impl<'m> Plan<'m> {
    /// `None` unless the loop's end can be foreseen from its counters. An edge to a block that `fails` is a check.
    pub(super) fn of(
        cfg: &Cfg<'m>,
        fails: &[bool],
        header: usize,
        iterations: Iterations,
    ) -> Option<Self> {
        let inside = cfg.natural_loop(header);
        let numbers: Vec<_> = (0..inside.len()).filter(|&block| inside[block]).collect();
        let (&[first, second], &latch) = (&cfg.predecessors[header][..], numbers.last()?) else {
            return None;
        };
        let (preheader, goes_back) =
            (first.min(second), |from: usize, to: usize| inside[to] && to <= from);
        let has_inner_loop = numbers.iter().any(|&from| {
            cfg.successors[from].iter().any(|&to| to != header && goes_back(from, to))
        });
        let blocks: Vec<_> = numbers.iter().map(|&block| cfg.blocks[block]).collect();
        let can_copy = blocks.iter().flat_map(|block| block.instructions()).all(can_be_copied);
        if first.max(second) != latch
            || cfg.successors[preheader].len() != 1
            || has_inner_loop
            || !can_copy
        {
            return None;
        }
        let (stages, exits, loads, addresses) = Default::default();
        let mut plan = Self {
            iterations,
            preheader: cfg.blocks[preheader],
            blocks,
            stages,
            exits,
            loads,
            addresses,
            last_speculative_stage: 0,
        };
        plan.find_recurrences();

        let are_independent = iterations == Iterations::WorkItems;
        // The stage of the exits so far, unless one cannot be tested early, and whether a load of memory that may be
        // written can still move.
        let (mut passed, mut is_unchanged) = (Some(0), are_independent);
        // The blocks that the copy reaches from those so far. If there is just one, every iteration runs it.
        let (mut ahead, mut copied) = (BTreeSet::from([header]), Vec::new());
        while let Some(number) = ahead.pop_first() {
            let (block, always_runs) = (cfg.blocks[number], ahead.is_empty());
            for instruction in block.instructions() {
                is_unchanged &=
                    Access::of(instruction).written.is_none() && instruction.ordering().is_none();
                if always_runs {
                    plan.add(instruction, passed, is_unchanged);
                }
            }
            let branch = block.terminator();
            let stage = branch
                .condition()
                .filter(|_| always_runs && branch.opcode() == Opcode::Br)
                .and_then(|it| plan.stage(it));
            let (mut staying, mut leaving): (Vec<_>, Vec<_>) =
                cfg.successors[number].iter().partition(|&&to| inside[to]);
            if let (&[yes, no], Some(0), true) = (&staying[..], stage, are_independent)
                && yes != no
            {
                let is_likely = likely::condition(branch.operand(0))
                    .unwrap_or_else(|| likely::is_busier(cfg, &inside, [yes, no]));
                leaving.push(staying.remove(usize::from(is_likely)));
            }
            if !leaving.is_empty() {
                if stage != Some(0) && !leaving.into_iter().all(|to| fails[to]) {
                    return None;
                }
                plan.exits.extend(
                    stage
                        .map(|_| Exit { branch, stays_if: staying == cfg.successors[number][..1] }),
                );
                passed = passed.zip(stage).map(|(a, b)| a.max(b));
            }
            ahead.extend(staying.into_iter().filter(|&to| to != header));
            copied.push(block);
        }
        plan.blocks = copied;
        plan.last_speculative_stage = if are_independent { 0 } else { passed.unwrap_or(u32::MAX) };
        // A slice that may be empty has its buffer on only one path to the loop.
        let is_at_hand = |buffer: Value<'m>| {
            cfg.number(buffer.block()).is_some_and(|it| cfg.dominates(it, preheader))
        };
        let is_bounded = |&load: &Value<'m>| {
            !plan.is_speculative(load) || buffer_of(load).is_some_and(is_at_hand)
        };
        plan.loads.iter().all(is_bounded).then_some(plan)
    }

    /// Whether the copy has the edge from `from` to `to`.
    pub(super) fn has_edge(&self, from: Block<'m>, to: Block<'m>) -> bool {
        let exit = self.exits.iter().find(|exit| exit.branch.block() == from);
        self.blocks.contains(&from)
            && exit.is_none_or(|exit| from.successors()[usize::from(!exit.stays_if)] == to)
    }

    pub(super) fn header(&self) -> Block<'m> {
        self.blocks[0]
    }

    pub(super) fn latch(&self) -> Block<'m> {
        self.blocks[self.blocks.len() - 1]
    }

    pub(super) fn is_invariant(&self, value: Value<'m>) -> bool {
        !value.is_instruction() || !self.blocks.contains(&value.block())
    }

    pub(super) fn stage(&self, value: Value<'m>) -> Option<u32> {
        if self.is_invariant(value) { Some(0) } else { self.stages.get(&value).copied() }
    }

    pub(super) fn is_speculative(&self, load: Value<'m>) -> bool {
        self.stages[&load] <= self.last_speculative_stage
    }

    /// The number of instructions in an iteration.
    pub(super) fn size(&self) -> usize {
        let is_free = |it: &Value<'_>| {
            matches!(it.opcode(), Opcode::Phi | Opcode::Br | Opcode::ZExt | Opcode::BitCast)
        };
        self.blocks.iter().flat_map(|block| block.instructions()).filter(|it| !is_free(it)).count()
    }

    /// The number of loads in an iteration, early or not.
    pub(super) fn count_loads(&self) -> usize {
        self.blocks
            .iter()
            .flat_map(|block| block.instructions())
            .filter(|it| it.opcode() == Opcode::Load)
            .count()
    }

    /// The bytes of registers that an iteration's early loads fill.
    pub(super) fn loaded_bytes(&self) -> u64 {
        self.loads.iter().map(|load| load.ty().size().max(4)).sum()
    }

    /// Puts the header's phis in stage 0 whose next values are plain arithmetic on such phis.
    fn find_recurrences(&mut self) {
        let mut phis: HashSet<_> = self.header().phis().into_iter().collect();
        loop {
            let mut known = phis.clone();
            for instruction in self.blocks.iter().flat_map(|block| block.instructions()) {
                let is_known = |it: Value<'m>| self.is_invariant(it) || known.contains(&it);
                if can_be_speculated(instruction)
                    && instruction.operands().into_iter().all(is_known)
                {
                    known.insert(instruction);
                }
            }
            let before = phis.len();
            phis.retain(|phi| {
                let next = phi.incoming_from(self.latch());
                self.is_invariant(next) || known.contains(&next)
            });
            if phis.len() == before {
                return self.stages.extend(known.into_iter().map(|it| (it, 0)));
            }
        }
    }

    /// Gives a stage, if it can have one, to an instruction of every iteration that follows exits of the stage `passed`.
    fn add(&mut self, instruction: Value<'m>, passed: Option<u32>, is_unchanged: bool) {
        use Opcode::{SDiv, SRem, UDiv, URem};
        self.addresses.extend(instruction.accessed_pointer());
        let operands = instruction
            .operands()
            .into_iter()
            .try_fold(0, |latest, it| Some(self.stage(it)?.max(latest)));
        let after_exits = operands.zip(passed).map(|(a, b)| a.max(b) + 1);
        let stage = match instruction.opcode() {
            _ if can_be_speculated(instruction) => operands,
            Opcode::Load
                if (is_unchanged || instruction.has_metadata("invariant.load"))
                    && !instruction.is_volatile() =>
            {
                self.loads.extend(after_exits.map(|_| instruction));
                after_exits
            }
            // The first iteration divides by the same, and the checks for overflow are among the exits.
            SDiv | SRem | UDiv | URem if self.is_invariant(instruction.operand(1)) => after_exits,
            _ => None,
        };
        self.stages.extend(stage.map(|stage| (instruction, stage)));
    }
}

/// The [`Builtin::BoundedAddress`] of the one buffer that `load` may read.
pub(super) fn buffer_of(load: Value<'_>) -> Option<Value<'_>> {
    let [buffer] = sources(load.operand(0))[..] else { return None };
    let is_usable = Builtin::called_by(buffer) == Some(Builtin::BoundedAddress)
        && buffer.ty() == load.operand(0).ty();
    is_usable.then_some(buffer)
}

fn can_be_copied(instruction: Value<'_>) -> bool {
    match Builtin::called_by(instruction) {
        Some(builtin) => builtin.is_pure(),
        None => instruction.opcode() != Opcode::Call || instruction.calls_prefix("llvm."),
    }
}

/// Whether an instruction has no effect and, without its flags, gives no poison.
fn can_be_speculated(instruction: Value<'_>) -> bool {
    use Opcode::*;
    const INTRINSICS: [&str; 9] = [
        "umin",
        "umax",
        "smin",
        "smax",
        "usub.sat",
        "uadd.sat",
        "fptoui.sat",
        "fptosi.sat",
        "floor",
    ];
    match instruction.opcode() {
        Add | Sub | Mul | And | Or | Xor | ICmp | Select | Freeze | GetElementPtr => true,
        ZExt | SExt | Trunc | PtrToInt | IntToPtr | BitCast | AddrSpaceCast => true,
        FAdd | FSub | FMul | FCmp | UIToFP | SIToFP => true,
        Shl | LShr | AShr | ExtractElement => instruction.operand(1).as_u64().is_some(),
        UDiv | URem => instruction.operand(1).as_u64().is_some_and(|divisor| divisor != 0),
        Call => intrinsic::called_by(instruction)
            .is_some_and(|name| INTRINSICS.contains(&name.as_str())),
        _ => false,
    }
}
