//! Item loops that run a call of group scope in one work-item, the leader, on behalf of its group.
//!
//! In group scope itself, each access through a pointer of unknown origin needs a barrier. Such a loop needs two,
//! whatever it calls.

use super::builtin::Builtin;
use super::linking::IMPORTED;
use crate::llvm::{Builder, IntPredicate, Linkage, Opcode, Value};

const PREFIX: &str = "leader.";
const WORD: u32 = 8;

pub(crate) fn is_leader<'m>(builder: &Builder<'m>) -> Value<'m> {
    let module = builder.module();
    let [x, y, z] =
        [0, 1, 2].map(|dimension| Builtin::LocalId.call(builder, &[module.u32(dimension)]));
    let any = builder.binary(Opcode::Or, builder.binary(Opcode::Or, x, y), z);
    builder.compare(IntPredicate::Eq, any, module.u64(0))
}

/// Whether `function` is the body of such a loop.
pub(crate) fn is_body(function: Value<'_>) -> bool {
    function.with_name(|name| name.starts_with(PREFIX))
}

/// Moves `call` into a loop of its own. Its result and its arguments pass through a variable, in that order.
pub(crate) fn wrap(call: Value<'_>) {
    let (module, arguments) = (call.module(), call.arguments());
    let words = |it: Value<'_>| match it.ty().is_void() {
        true => 0,
        false => it.ty().size().next_multiple_of(WORD.into()),
    };
    let offset =
        |index: usize| words(call) + arguments[..index].iter().copied().map(words).sum::<u64>();
    let start = Builder::at_start(call.block().function().entry_block());
    let frame = start.alloca(module.int(8).array(offset(arguments.len())), WORD);

    let number = module.functions().into_iter().filter(|&it| is_body(it)).count();
    let body = module.declare(&format!("{PREFIX}{number}"), module.void().function(&[frame.ty()]));
    let [entry, lead, end] = [(); 3].map(|()| body.append_block());
    body.set_linkage(Linkage::Internal);
    ["alwaysinline", IMPORTED].into_iter().for_each(|attribute| body.add_attribute(attribute));
    let builder = Builder::at_end(entry);
    builder.branch(is_leader(&builder), lead, end);
    Builder::at_end(end).ret(None);

    let (outside, inside) = (Builder::before(call), Builder::at_end(lead));
    let parameter = body.parameters()[0];
    let pass = |(index, argument): (usize, _)| {
        outside.store(argument, outside.offset(frame, offset(index)), WORD);
        inside.load(argument.ty(), inside.offset(parameter, offset(index)), WORD)
    };
    let passed: Vec<_> = arguments.iter().copied().enumerate().map(pass).collect();
    let mut result = inside.call(call.callee().expect("it is a call"), &passed);
    result.match_calling_convention();
    Builtin::ItemLoop.call(&outside, &[body, frame]);
    if call.ty().is_void() {
        call.erase();
    } else {
        let is_narrow = call.ty().int_bits().is_some_and(|bits| bits < 32);
        if is_narrow {
            result = inside.resize(result, module.int(32));
        }
        inside.store(result, parameter, WORD);
        let received = outside.load(result.ty(), frame, WORD);
        call.replace(if is_narrow { outside.resize(received, call.ty()) } else { received });
    }
    inside.jump(end);
}
