//! Turns running out of heap into a failure at the user's line.
//!
//! That line is known where the allocation was inlined into the user's code. Otherwise, as when `format!` grows its
//! string through a vtable, each call that leads there from the user's code stores its number in the heap's header.

use std::collections::HashSet;
use std::mem::offset_of;

use sycl_abi::failure::{Piece, Primitive, Site, SourceLocation, Style};
use sycl_abi::heap::Header;

use crate::analysis::call_graph::{self, CallGraph};
use crate::diagnostic::Frame;
use crate::ir::builtin::Builtin;
use crate::ir::leader_loop;
use crate::ir::sites::Sites;
use crate::llvm::{Block, Builder, Module, Value};

/// Needs every call direct. Leaves no [`Builtin::HeapExhausted`].
pub(super) fn run(module: &Module, sites: &mut Sites, kernel: Option<&SourceLocation>) {
    let failures = Builtin::HeapExhausted.calls(module);
    let located: Vec<_> =
        failures.into_iter().map(|it| (it, Frame::innermost_user_location(it))).collect();
    let unlocated = located.iter().filter(|(_, location)| location.is_none());
    let (calls, mut lines) = user_calls(module, unlocated.map(|(it, _)| it.block().function()));
    if lines.is_empty() {
        lines.push(kernel.cloned());
    }
    if lines.len() > 1 {
        for (call, number) in calls {
            let builder = Builder::before(call);
            builder.store(module.u32(number as u32), caller(&builder), 4);
        }
    }
    let message = message(module);
    for (failure, location) in located {
        let lines = if location.is_some() { &vec![location] } else { &lines };
        let mut site = |location: &Option<_>| {
            sites.add(Site { location: location.clone(), message: message.clone() })
        };
        let blocks: Vec<_> = lines.iter().map(|line| failing_block(failure, site(line))).collect();
        let (block, location) = (failure.block(), failure.location());
        let rest: Vec<_> = std::iter::successors(Some(failure), |it| it.next()).collect();
        rest.into_iter().rev().for_each(Value::erase);
        let builder = Builder::at_end(block).at(location);
        match blocks[..] {
            [only] => builder.jump(only),
            _ => {
                let cases: Vec<_> = (0..).map(|it| module.u32(it)).zip(blocks).collect();
                let number = builder.load(module.int(32), caller(&builder), 4);
                builder.switch(number, cases[0].1, &cases[1..]);
            }
        }
    }
}

fn caller<'m>(builder: &Builder<'m>) -> Value<'m> {
    builder.offset(Builtin::HeapMemory.call(builder, &[]), offset_of!(Header, caller) as u64)
}

/// The calls in the user's code that lead to one of `functions` through library code alone, each with the index of
/// its line in the second list.
fn user_calls<'m>(
    module: &'m Module,
    functions: impl Iterator<Item = Value<'m>>,
) -> (Vec<(Value<'m>, usize)>, Vec<Option<SourceLocation>>) {
    let mut pending: Vec<_> = functions.collect();
    if pending.is_empty() {
        return Default::default();
    }
    let graph = CallGraph::of(module);
    let mut edges = Builtin::ItemLoop.calls(module);
    edges.retain(|call| leader_loop::is_body(call.operand(0)));
    edges.extend(module.definitions().into_iter().flat_map(|it| graph.calls(it)));
    let (mut calls, mut lines, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    while let Some(function) = pending.pop() {
        if !seen.insert(function) {
            continue;
        }
        let target = |call| call_graph::direct_callee(call).unwrap_or_else(|| call.operand(0));
        for &call in edges.iter().filter(|&&call| target(call) == function) {
            let line = Frame::innermost_user_location(call);
            if line.is_none() {
                pending.push(call.block().function());
                continue;
            }
            let number = lines.iter().position(|known| *known == line).unwrap_or(lines.len());
            lines.extend((number == lines.len()).then_some(line));
            calls.push((call, number));
        }
    }
    (calls, lines)
}

fn failing_block(failure: Value<'_>, site: u32) -> Block<'_> {
    let (module, block) = (failure.module(), failure.block().function().append_block());
    let builder = Builder::at_end(block).at(failure.location());
    for (index, value) in (0..).zip([failure.operand(0), Builtin::HeapBytes.call(&builder, &[])]) {
        Builtin::FailureValue.call(&builder, &[module.u32(index), value]);
    }
    Builtin::Fail.call(&builder, &[module.u32(site)]);
    builder.unreachable();
    block
}

fn message(module: &Module) -> Vec<Piece> {
    let place = match Builtin::EnterGroupScope.is_called_in(module) {
        true => "the group scope or item loop that allocates",
        false => "the kernel",
    };
    let number = || Piece::Value(Primitive::Unsigned(64), Style::Display);
    vec![
        Piece::Text("memory allocation of ".into()),
        number(),
        Piece::Text(" bytes failed: there is no room in the heap of ".into()),
        number(),
        Piece::Text(format!(" bytes; to make it larger, call `sycl::heap_size::<N>()` in {place}")),
    ]
}
