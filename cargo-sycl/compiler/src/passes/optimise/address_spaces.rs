//! Runs LLVM's inference of address spaces, and hides from it the pointers that it gets wrong.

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

/// Keeps variables generic, behind a `freeze` that goes after the spaces are inferred. LLVM replaces a
/// variable that is only a copy of a constant by that constant, and would still call it private.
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

/// Likewise for constant tables. LLVM infers no space at all for an address that comes from constants
/// alone, and leaves a null operand where that meets an address whose space it knows.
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

/// Likewise for any address that is computed from constants alone, such as a choice between a null and a
/// dangling pointer, or a phi that is never defined. Must come before each inference of address spaces.
pub(crate) fn hide_constant_addresses(module: &Module) {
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
        let mut choices = address.users();
        choices.retain(|user| !constant.contains(user) && !source_addresses(*user).is_empty());
        if !choices.is_empty() {
            let hidden = Builder::after(address).freeze(address);
            choices.into_iter().for_each(|choice| choice.replace_operand(address, hidden));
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
