//! Devirtualises each indirect call into a switch over the address-taken functions of its type.
//!
//! Leaves every call direct, and each function's address replaced with a number, in vtables and
//! other constants too. Functions that are no longer reachable, such as unused methods, are
//! deleted.

use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::sites::Sites;
use crate::llvm::{Builder, Linkage, Module, Opcode, Space, Type, Value, ValueKind};

const BAD_POINTER: &str =
    "called a pointer that is not a function of this kernel with this signature";

pub(crate) fn run(module: &mut Module, sites: &mut Sites) -> Result<()> {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let indirect: Vec<_> = instructions.filter(|&call| is_indirect(call)).collect();
    let mut taken = module.functions();
    taken
        .retain(|&function| function.users().into_iter().any(|user| takes_address(user, function)));
    if indirect.is_empty() && taken.is_empty() {
        return Ok(());
    }
    let numbered: Vec<_> = (1..).map(|number| module.u64(number)).zip(taken).collect();
    numbered.iter().for_each(|&(number, function)| replace_address(function, number));

    // One switch for each type, so that it can be shared like any other function.
    let mut switches: Vec<(Type<'_>, Value<'_>)> = Vec::new();
    for call in indirect {
        let ty = call.called_type();
        let known = switches.iter().position(|&(known, _)| known == ty).unwrap_or_else(|| {
            switches.push((ty, switch(ty, switches.len(), &numbered, sites)));
            switches.len() - 1
        });
        // A call's last operand is its callee.
        call.replace(Builder::before(call).call(switches[known].1, &call.operands()));
    }
    Ok(module.run("globaldce", None)?)
}

fn is_indirect(call: Value<'_>) -> bool {
    call.callee().is_some_and(|callee| match callee.kind() {
        ValueKind::Function => {
            !callee.is_declaration() && callee.value_type() != call.called_type()
        }
        kind => kind != ValueKind::InlineAssembly,
    })
}

/// The operands of `user` that are direct callees, and so do not take a function's address.
fn callee_operands(user: Value<'_>) -> Vec<usize> {
    if user.opcode() != Opcode::Call || is_indirect(user) {
        return Vec::new();
    }
    let body = (Builtin::called_by(user) == Some(Builtin::ItemLoop)).then_some(0);
    body.into_iter().chain([user.operands().len() - 1]).collect()
}

fn takes_address<'m>(user: Value<'m>, function: Value<'m>) -> bool {
    let as_callee = callee_operands(user);
    (0..).zip(user.operands()).any(|(at, operand)| operand == function && !as_callee.contains(&at))
}

fn replace_address<'m>(function: Value<'m>, number: Value<'m>) {
    let mut as_callee = Vec::new();
    for user in function.users() {
        let indices = callee_operands(user).into_iter().filter(|&at| user.operand(at) == function);
        as_callee.extend(indices.map(|at| (user, at)));
    }
    let folder = Builder::at_start(builtin::kernel(function.module()).entry_block());
    function.replace_uses(folder.cast(Opcode::IntToPtr, number, function.ty()));
    as_callee.into_iter().for_each(|(user, at)| user.set_operand(at, function));
}

/// A function that takes the arguments of `ty` and then a function's number, and calls that.
fn switch<'m>(
    ty: Type<'m>,
    index: usize,
    numbered: &[(Value<'m>, Value<'m>)],
    sites: &mut Sites,
) -> Value<'m> {
    let (module, (result, mut parameters)) = (ty.module(), ty.signature());
    parameters.push(module.pointer(Space::Generic));
    let switch = module.declare(&format!("indirect.{index}"), result.function(&parameters));
    switch.set_linkage(Linkage::Internal);
    ["convergent", "nounwind"].into_iter().for_each(|attribute| switch.add_attribute(attribute));
    switch.add_string_attribute("no-builtins", "");
    let mut arguments = switch.parameters();
    let pointer = arguments.pop().expect("it was added above");

    let [entry, bad] = [(); 2].map(|()| switch.append_block());
    let mut cases = Vec::new();
    for &(number, function) in numbered.iter().filter(|(_, function)| function.value_type() == ty) {
        let case = switch.append_block();
        let builder = Builder::at_end(case);
        let call = builder.call(function, &arguments);
        call.match_calling_convention();
        builder.ret((!result.is_void()).then_some(call));
        cases.push((number, case));
    }
    let builder = Builder::at_end(entry);
    builder.switch(builder.cast(Opcode::PtrToInt, pointer, module.int(64)), bad, &cases);
    super::fail(&Builder::at_end(bad), sites, None, BAD_POINTER.into());
    switch
}
