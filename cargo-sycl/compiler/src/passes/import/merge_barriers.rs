//! Merges the duplicates of a barrier that rustc made.
//!
//! rustc's jump threading does not know that barriers are convergent, and duplicates one that lies
//! between two tests of the same value. The same happens to a collective's steps, and to any call
//! that may reach either, including indirect calls. Duplicates have the same callee and source
//! location, and neither dominates the other. This pass runs before inlining. It leaves one call
//! for each such set, followed by a switch back to the path that the work-item came from.

use std::collections::HashSet;

use super::panics;
use crate::analysis::cfg::Cfg;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::linking;
use crate::llvm::{Builder, Module, Opcode, Value, ValueKind};
use crate::transform::demote;

pub(crate) fn run(program: &mut Module) -> Result<()> {
    let leads_to_barrier = functions_that_lead_to_a_barrier(program);
    for function in program.definitions().into_iter().filter(|f| leads_to_barrier.contains(f)) {
        while let Some(copies) = find_copies(function, &leads_to_barrier) {
            merge(&copies);
        }
    }
    Ok(())
}

/// Marks an indirect call `convergent`, so that LLVM does not duplicate it and [`run`] merges
/// rustc's duplicates.
pub(super) fn mark_if_indirect(call: Value<'_>) {
    if is_indirect(call) {
        call.add_attribute("convergent");
    }
}

fn is_indirect(call: Value<'_>) -> bool {
    let is_pointer =
        |callee: Value<'_>| callee.is_instruction() || callee.kind() == ValueKind::Argument;
    call.opcode() == Opcode::Call && call.callee().is_some_and(is_pointer)
}

fn is_marked(call: Value<'_>) -> bool {
    is_indirect(call) && call.has_attribute("convergent")
}

fn functions_that_lead_to_a_barrier(program: &Module) -> HashSet<Value<'_>> {
    let is_convergent = |name: &str| {
        let builtin = name.strip_prefix("sycl.").and_then(Builtin::named);
        builtin.is_some_and(|builtin| builtin.is_convergent() && builtin != Builtin::ItemLoop)
    };
    let mut pending = program.functions();
    pending.retain(|&function| {
        function.with_name(is_convergent)
            || linking::is_imported(function) && function.instructions().into_iter().any(is_marked)
    });
    let mut found: HashSet<_> = pending.iter().copied().collect();
    while let Some(function) = pending.pop() {
        let callers = function.calls().into_iter().map(|call| call.block().function());
        pending
            .extend(callers.filter(|&caller| linking::is_imported(caller) && found.insert(caller)));
    }
    found
}

fn find_copies<'m>(
    function: Value<'m>,
    leads_to_barrier: &HashSet<Value<'m>>,
) -> Option<Vec<Value<'m>>> {
    let cfg = Cfg::of(function);
    let mut calls = Vec::new();
    for (number, block) in cfg.blocks.iter().enumerate() {
        let convergent = |call: &Value<'m>| {
            is_marked(*call)
                || call.callee().is_some_and(|callee| leads_to_barrier.contains(&callee))
        };
        let located = block
            .instructions()
            .into_iter()
            .filter(convergent)
            .filter(|call| call.location().is_some());
        calls.extend(located.map(|call| (number, call)));
    }
    calls.iter().find_map(|&(block, call)| {
        let mut copies = vec![(block, call)];
        for &(other_block, other) in &calls {
            let is_unordered = |&(block, _): &(usize, _)| {
                !cfg.dominates(block, other_block) && !cfg.dominates(other_block, block)
            };
            let both_indirect =
                || is_marked(call) && is_marked(other) && call.has_same_call_signature(other);
            if is_same_place(call, other)
                && (other.callee() == call.callee() || both_indirect())
                && copies.iter().all(is_unordered)
            {
                copies.push((other_block, other));
            }
        }
        (copies.len() > 1).then(|| copies.into_iter().map(|(_, call)| call).collect())
    })
}

/// Whether two calls are at one place in the source. Debug information for MSVC has no columns. But barriers and
/// collectives are `#[track_caller]`, so their last argument tells those on one line apart.
fn is_same_place<'m>(call: Value<'m>, other: Value<'m>) -> bool {
    let has_column = || call.location().and_then(|at| at.source()).is_some_and(|at| at.column != 0);
    let caller = |call: Value<'m>| panics::constant_location(*call.arguments().last()?);
    call.location() == other.location() && (has_column() || caller(call) == caller(other))
}

fn merge(copies: &[Value<'_>]) {
    let (module, function) = (copies[0].module(), copies[0].block().function());
    let heads: Vec<_> = copies.iter().map(|copy| copy.start_block().block()).collect();
    // The new edges would break dominance, so demote values to memory until SROA runs.
    demote::run(function);

    let join = function.append_block();
    let builder = Builder::at_end(join);
    let copy_ids: Vec<_> =
        (0..).zip(&heads).map(|(copy_id, &head)| (module.u32(copy_id), head)).collect();
    let copy_id = builder.phi(module.int(32), &copy_ids);
    let mut arguments = Vec::new();
    // A call's last operand is its callee.
    let operands =
        if is_indirect(copies[0]) { copies[0].operands() } else { copies[0].arguments() };
    for (index, argument) in operands.into_iter().enumerate() {
        let incoming: Vec<_> =
            copies.iter().zip(&heads).map(|(copy, &head)| (copy.operand(index), head)).collect();
        arguments.push(builder.phi(argument.ty(), &incoming));
    }
    let call = builder.copy(copies[0]);
    arguments
        .into_iter()
        .enumerate()
        .for_each(|(index, argument)| call.set_operand(index, argument));

    let mut cases = Vec::new();
    for (&copy, (copy_id, head)) in copies.iter().zip(copy_ids) {
        // The reloads of the call's arguments must move to before the new edge.
        let tail = copy.block();
        let before = Builder::before(head.terminator());
        tail.instructions()
            .into_iter()
            .take_while(|&reload| reload != copy)
            .for_each(|reload| before.take(reload));
        head.redirect(tail, join);
        copy.replace(call);
        cases.push((copy_id, tail));
    }
    builder.switch(copy_id, cases[0].1, &cases[1..]);
}

#[cfg(test)]
mod tests {
    use crate::testing::{definitions, parse};

    #[test]
    fn two_copies_of_a_barrier_become_one() {
        let mut module = parse(
            r#"declare void @sycl.barrier(ptr) convergent
            define i32 @f(i1 %inside, ptr %p) convergent !dbg !2 {
              start: br i1 %inside, label %yes, label %no
              yes: %v = load i32, ptr %p  call void @sycl.barrier(ptr %p), !dbg !3  ret i32 %v
              no: call void @sycl.barrier(ptr null), !dbg !3  ret i32 0
            }
            !llvm.dbg.cu = !{!0}
            !llvm.module.flags = !{!4}
            !0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1)
            !1 = !DIFile(filename: "a.rs", directory: "")
            !2 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
            !3 = !DILocation(line: 7, scope: !2)
            !4 = !{i32 2, !"Debug Info Version", i32 3}"#,
        );
        super::run(&mut module).unwrap();
        module.verify().unwrap();
        module.strip_debug_info();
        module.run("mem2reg", None).unwrap();
        insta::assert_snapshot!(definitions(&module));
    }
}
