//! Turns an allocation of constant size into a variable, if its address does not escape from its function.
//!
//! A kernel whose allocations all go this way has no heap at all.

use std::collections::HashSet;

use sycl_abi::heap::DEFAULT_ITEM_BYTES;

use crate::analysis::call_graph::CallGraph;
use crate::analysis::cfg::Cfg;
use crate::analysis::origin::sources;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module, Opcode, Value};

/// Some targets align no variable beyond a page, and a larger alignment would waste their frames.
const MAX_ALIGNMENT: u64 = 256;

/// A function that is not inlined may be recursive, and then each of its variables is in every frame.
const MAX_BYTES_IN_FRAME: u64 = 64;

/// Folds the tests for null, and forwards what was stored in a new variable, which may be another block's address.
const FOLD: &str = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,jump-threading,\
    correlated-propagation,simplifycfg<no-speculate-blocks>,instcombine<no-verify-fixpoint>,adce)";

/// Bounds induction variables by their loops' trip counts, and removes the branches that this decides.
const PROVE: &str = "function(simplifycfg,sroa,instcombine<no-verify-fixpoint>,correlated-propagation,\
    simplifycfg,loop(loop-rotate,indvars),instcombine<no-verify-fixpoint>,constraint-elimination,\
    simplifycfg),globaldce";

/// Needs the kernel simplified, and its racing loads frozen.
pub(crate) fn run(module: &mut Module) -> Result<()> {
    if candidates(module).is_empty() {
        return Ok(());
    }
    module.run(FOLD, None)?;
    if never_grows(module)? {
        for call in growing_calls(module) {
            Builder::at_end(call.split_before()).unreachable();
        }
        module.run(FOLD, None)?;
    }
    let mut total = 0;
    while candidates(module).into_iter().filter_map(|it| it.promote(&mut total)).count() > 0 {
        module.run(FOLD, None)?;
    }
    Ok(())
}

/// The calls that resize a block, or allocate one whose size is not a constant.
fn growing_calls(module: &Module) -> Vec<Value<'_>> {
    let mut calls = Builtin::HeapAllocate.calls(module);
    calls.retain(|call| !call.operand(0).is_constant());
    [calls, Builtin::HeapResize.calls(module)].concat()
}

/// Whether there are [`growing_calls`], but none can run, as when a loop fills a `Vec` to its capacity.
///
/// The proof is by induction. In a copy of the kernel that stops at the first of them, capacities are constants, and
/// LLVM may then find that it never stops.
fn never_grows(module: &Module) -> Result<bool> {
    if growing_calls(module).is_empty() {
        return Ok(false);
    }
    let mut copy = module.clone();
    for call in growing_calls(&copy) {
        let builder = Builder::at_end(call.split_before());
        Builtin::FailSilently.call(&builder, &[]);
        builder.unreachable();
    }
    copy.run(PROVE, None)?;
    Ok(!Builtin::FailSilently.is_called_in(&copy))
}

struct Candidate<'m> {
    call: Value<'m>,
    size: u64,
    align: u64,
    /// The most bytes that all large blocks may take as variables, which do not share memory as blocks do.
    budget: u64,
}

/// The allocations that are small enough. One that the heap has no room for stays, and fails as any other would.
fn candidates(module: &Module) -> Vec<Candidate<'_>> {
    let calls = Builtin::HeapAllocate.calls(module);
    if calls.is_empty() {
        return Vec::new();
    }
    let requests = Builtin::HeapSize.calls(module).into_iter();
    let heap_bytes = requests.filter_map(|request| request.operand(0).as_u64()).max();
    let graph = CallGraph::of(module);
    let candidate = |call: Value<'_>| {
        let most = match graph.roots().contains(&call.block().function()) {
            true => heap_bytes.unwrap_or(0).max(DEFAULT_ITEM_BYTES as u64),
            false => MAX_BYTES_IN_FRAME,
        };
        let (size, align) = (call.operand(0).as_u64()?, call.operand(1).as_u64()?);
        (size <= most && align <= MAX_ALIGNMENT).then_some((size, align, most))
    };
    let sized = calls.into_iter().filter_map(|call| Some((call, candidate(call)?)));
    sized.map(|(call, (size, align, budget))| Candidate { call, size, align, budget }).collect()
}

impl<'m> Candidate<'m> {
    /// `total` is the bytes of the large blocks that have become variables.
    fn promote(self, total: &mut u64) -> Option<()> {
        let cost = if self.size > MAX_BYTES_IN_FRAME { self.size } else { 0 };
        if cost > 0 && *total + cost > self.budget {
            return None;
        }
        let (module, function) = (self.call.module(), self.call.block().function());
        self.releases()?.into_iter().for_each(Value::erase);
        *total += cost;
        let start = Builder::at_start(function.entry_block());
        self.call.replace(start.alloca(module.int(8).array(self.size), self.align as u32));
        Some(())
    }

    /// The calls that free the block, if it does not escape and is dead by the time its call runs again.
    fn releases(&self) -> Option<Vec<Value<'m>>> {
        let cfg = Cfg::of(self.call.block().function());
        let home = cfg.number(self.call.block())?;
        let repeats = cfg.reachable_after(home, |_| false)[home];
        let (mut releases, mut pending, mut seen) = (Vec::new(), vec![self.call], HashSet::new());
        while let Some(pointer) = pending.pop() {
            for user in pointer.users() {
                match user.opcode() {
                    Opcode::Load | Opcode::ICmp => {}
                    Opcode::Store if user.operand(0) != pointer => {}
                    Opcode::PtrToInt | Opcode::PtrToAddr if is_only_compared(user) => {}
                    // Only a phi that the call does not dominate can hold an earlier iteration's block.
                    Opcode::Phi
                        if repeats
                            && cfg
                                .number(user.block())
                                .is_none_or(|at| at == home || !cfg.dominates(home, at)) =>
                    {
                        return None;
                    }
                    Opcode::GetElementPtr | Opcode::Phi | Opcode::Select | Opcode::Freeze => {
                        pending.extend(seen.insert(user).then_some(user));
                    }
                    _ if Builtin::called_by(user) == Some(Builtin::HeapRelease)
                        && sources(pointer) == [self.call] =>
                    {
                        releases.push(user);
                    }
                    _ if user.calls_prefix("llvm.mem") || user.calls_prefix("llvm.assume") => {}
                    _ => return None,
                }
            }
        }
        Some(releases)
    }
}

/// Whether an address that is cast to an integer only gives distances and comparisons, as in a slice's iterator.
fn is_only_compared(address: Value<'_>) -> bool {
    let is_address = |it: Value<'_>| matches!(it.opcode(), Opcode::PtrToInt | Opcode::PtrToAddr);
    address.users().into_iter().all(|user| match user.opcode() {
        Opcode::Sub => user.operands().into_iter().all(is_address),
        opcode => opcode == Opcode::ICmp,
    })
}
