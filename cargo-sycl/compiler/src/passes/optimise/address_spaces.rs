//! Runs LLVM's `infer-address-spaces`, after freezing the pointers that it would mishandle.

use std::collections::HashSet;

use crate::analysis::origin::{Origin, origins};
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::llvm::{Builder, Machine, Module, Opcode, Space, Value};

pub(super) fn infer(module: &mut Module, machine: &Machine) -> Result<()> {
    hide_variables(module);
    hide_tables(module);
    hide_constant_addresses(module);
    Ok(module.run("function(infer-address-spaces,instsimplify)", Some(machine))?)
}

/// Keeps `alloca`s generic, behind a `freeze` that is folded away after the inference. LLVM
/// replaces an `alloca` that only holds a copy of a constant with that constant, and would keep its
/// private address space.
fn hide_variables(module: &Module) {
    let instructions = builtin::kernel(module).instructions();
    for variable in instructions.into_iter().filter(|i| i.opcode() == Opcode::Alloca) {
        let users = variable.users();
        let hidden = Builder::after(variable).freeze(variable);
        for user in users.into_iter().filter(|user| !user.calls_prefix("llvm.lifetime.")) {
            user.replace_operand(variable, hidden);
        }
    }
}

/// Likewise for constant tables. LLVM infers no address space for a pointer that is derived only
/// from constants, and leaves a null operand where it merges with a pointer in a known space.
fn hide_tables(module: &Module) {
    let kernel = builtin::kernel(module);
    let start = Builder::at_start(kernel.entry_block());
    for user in kernel.instructions().into_iter().filter(|user| user.ty().space().is_some()) {
        for (index, table) in user.operands().into_iter().enumerate() {
            if matches!(user.opcode(), Opcode::GetElementPtr | Opcode::Phi | Opcode::Select)
                && table.is_constant()
                && origins(table) == [Origin::Constant]
            {
                user.set_operand(index, start.freeze(table));
            }
        }
    }
}

/// Likewise for any pointer that is computed only from constants, such as a `select` of a null and
/// a dangling pointer, or a phi that is never defined. Must run before each address space
/// inference.
pub(crate) fn hide_constant_addresses(module: &Module) {
    hide_dangling_addresses(module);
    let kernel = builtin::kernel(module);
    let mut constant: HashSet<_> =
        kernel.instructions().into_iter().filter(|&i| !source_addresses(i).is_empty()).collect();
    let mut pending: Vec<_> = constant.iter().copied().collect();
    while let Some(address) = pending.pop() {
        let varies = |source: &Value<'_>| !source.is_constant() && !constant.contains(source);
        if source_addresses(address).iter().any(varies) && constant.remove(&address) {
            pending.extend(address.users());
        }
    }
    for address in kernel.instructions().into_iter().filter(|i| constant.contains(i)) {
        let mut merges = address.users();
        merges.retain(|user| !constant.contains(user) && !source_addresses(*user).is_empty());
        if !merges.is_empty() {
            let hidden = Builder::after(address).freeze(address);
            merges.into_iter().for_each(|merge| merge.replace_operand(address, hidden));
        }
    }
}

/// Likewise for a dangling pointer, such as an empty `Vec`'s, where it merges with a pointer to
/// private or work-group memory. Those have 32 bits, and it would not come back from them as the same
/// address. So the distance between the two ends of an empty slice might not be zero.
fn hide_dangling_addresses(module: &Module) {
    let kernel = builtin::kernel(module);
    let is_dangling = |it: Value<'_>| it.is_constant() && it.opcode() == Opcode::IntToPtr;
    let is_narrow =
        |it: &Origin<'_>| matches!(it, Origin::Stack(_) | Origin::WorkGroup | Origin::Private);
    for merge in kernel.instructions() {
        if source_addresses(merge).into_iter().any(is_dangling)
            && origins(merge).iter().any(is_narrow)
        {
            for (index, address) in merge.operands().into_iter().enumerate() {
                if is_dangling(address) {
                    merge.set_operand(
                        index,
                        Builder::at_start(kernel.entry_block()).freeze(address),
                    );
                }
            }
        }
    }
}

/// The operands from which LLVM infers the space of `address`, if it is a generic pointer.
fn source_addresses(address: Value<'_>) -> Vec<Value<'_>> {
    let is_generic = |value: &Value<'_>| value.ty().space() == Some(Space::Generic);
    match address.opcode() {
        Opcode::GetElementPtr | Opcode::Phi | Opcode::Select if is_generic(&address) => {
            address.operands().into_iter().filter(is_generic).collect()
        }
        _ => Vec::new(),
    }
}
