//! Gives `HashMap`'s default hasher fixed keys.
//!
//! `RandomState::new` takes its keys from a thread-local variable, which the operating system fills. That only guards
//! against chosen inputs, and no result may depend on it. rustc inlines the function, so it is the variable that is
//! replaced.

use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module, Space, Value, ValueKind};
use crate::symbol::{self, RANDOM_STATE};

/// With MinGW, `std` keeps thread-local variables in the operating system's storage, and a static holds only the index.
/// If `function` finds the keys' address in that way, this makes it return [`Builtin::HashKeys`] instead.
///
/// Needs a function that has just been linked. Leaves its old code unreachable.
pub(super) fn bypass_system_storage(function: Value<'_>) {
    let is_about_keys =
        |it: Value<'_>| it.with_name(|name| name.contains("11RandomState3new4KEYS"));
    let is_index = |it: Value<'_>| {
        it.kind() == ValueKind::GlobalVariable && !it.is_thread_local() && is_about_keys(it)
    };
    if is_about_keys(function)
        && function.value_type().signature().0 == function.module().pointer(Space::Generic)
        && function.instructions().into_iter().flat_map(Value::operands).any(is_index)
    {
        let builder = Builder::at_end(function.entry_block().insert_before());
        let keys = Builtin::HashKeys.call(&builder, &[]);
        keys.add_result_attribute("nonnull");
        builder.ret(Some(keys));
    }
}

/// Needs the kernel simplified, so that each address of the variable is used only in the function that takes it.
/// Leaves each use with a fresh copy of the variable, which is filled with zeros.
pub(super) fn run(module: &Module) {
    for variable in module.globals().into_iter().filter(|global| global.is_thread_local()) {
        let is_keys = symbol::demangle(&variable.name()).contains(RANDOM_STATE);
        let Some(initial) = variable.initializer().filter(|_| is_keys) else { continue };
        for address in variable.users().into_iter().filter(|it| it.calls_prefix("llvm.threadlocal"))
        {
            replace_with_copy(address, initial, variable.alignment());
        }
    }
    for address in Builtin::HashKeys.calls(module) {
        replace_with_copy(address, module.int(64).array(2).zero(), 8);
    }
    let is_source = |function: &Value<'_>| {
        function.with_name(|name| name.ends_with("19hashmap_random_keys"))
            && !function.value_type().signature().0.is_void()
    };
    for call in module.functions().into_iter().filter(is_source).flat_map(Value::calls) {
        call.replace(call.ty().zero());
    }
}

fn replace_with_copy<'m>(address: Value<'m>, initial: Value<'m>, alignment: u32) {
    let start = Builder::at_start(address.block().function().entry_block());
    let copy = start.alloca(initial.ty(), alignment);
    Builder::before(address).store(initial, copy, alignment);
    address.replace(copy);
}
