//! Moves formatting in group scope into an item loop that only the leader runs.
//!
//! `core::fmt` dereferences pointers of unknown origin, so in group scope nearly every access in it
//! would need a barrier, and none of it could be interpreted. As an item loop it needs two
//! barriers.

use super::leader::is_leader;
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Linkage, Module, Value};
use crate::passes::kernel::text;
use crate::symbol;

const WORD: u32 = 8;

/// Needs item loops and formatting still to be calls.
pub(crate) fn run(module: &Module) {
    let kernel = builtin::kernel(module);
    // An item loop in another function may be called from a `Display` implementation, and item
    // loops do not nest.
    let is_in_kernel = |call: Value<'_>| call.block().function() == kernel;
    if !Builtin::EnterGroupScope.is_called_in(module)
        || !Builtin::ItemLoop.calls(module).into_iter().all(is_in_kernel)
    {
        return;
    }
    let formats = |it: &Value<'_>| it.with_name(|name| symbol::demangle(name) == text::FORMAT);
    let callees: Vec<_> = module.definitions().into_iter().filter(formats).collect();
    let mut calls = kernel.instructions();
    calls.retain(|call| call.callee().is_some_and(|callee| callees.contains(&callee)));
    calls.into_iter().enumerate().for_each(|(number, call)| make_item_loop(call, number));
}

/// Needs the result and each argument to fit a word. They pass through a variable, the result first.
fn make_item_loop(call: Value<'_>, number: usize) {
    let (module, arguments) = (call.module(), call.arguments());
    let offset = |index: usize| u64::from(WORD) * (1 + index as u64);
    let start = Builder::at_start(call.block().function().entry_block());
    let frame = start.alloca(module.int(8).array(offset(arguments.len())), WORD);

    let body = module.declare(&format!("format.{number}"), module.void().function(&[frame.ty()]));
    let [entry, lead, end] = [(); 3].map(|()| body.append_block());
    body.set_linkage(Linkage::Internal);
    body.add_attribute("alwaysinline");
    let builder = Builder::at_end(entry);
    builder.branch(is_leader(&builder), lead, end);
    Builder::at_end(end).ret(None);

    let (outside, inside) = (Builder::before(call), Builder::at_end(lead));
    let parameter = body.parameters()[0];
    let pass = |(index, argument): (usize, _)| {
        outside.store(argument, outside.offset(frame, offset(index)), WORD);
        inside.load(argument.ty(), inside.offset(parameter, offset(index)), WORD)
    };
    let passed: Vec<_> = arguments.into_iter().enumerate().map(pass).collect();
    let result = inside.call(call.callee().expect("it is a call"), &passed);
    inside.store(inside.resize(result, module.int(32)), parameter, WORD);
    inside.jump(end);

    Builtin::ItemLoop.call(&outside, &[body, frame]);
    call.replace(outside.resize(outside.load(module.int(32), frame, WORD), call.ty()));
}
