//! Gives `HashMap`'s default hasher fixed keys.
//!
//! `RandomState::new` takes its keys from a thread-local variable, which the operating system fills. That only guards
//! against chosen inputs, and no result may depend on it. rustc inlines the function, so it is the variable that is
//! replaced.

use crate::llvm::{Builder, Module, Value};
use crate::symbol::{self, RANDOM_STATE};

/// Needs the kernel simplified, so that each address of the variable is used only in the function that takes it.
/// Leaves each use with a fresh copy of the variable, which is filled with zeros.
pub(super) fn run(module: &Module) {
    for variable in module.globals().into_iter().filter(|global| global.is_thread_local()) {
        let is_keys = symbol::demangle(&variable.name()).contains(RANDOM_STATE);
        let Some(initial) = variable.initializer().filter(|_| is_keys) else { continue };
        for address in variable.users().into_iter().filter(|it| it.calls_prefix("llvm.threadlocal"))
        {
            let start = Builder::at_start(address.block().function().entry_block());
            let copy = start.alloca(initial.ty(), variable.alignment());
            Builder::before(address).store(initial, copy, variable.alignment());
            address.replace(copy);
        }
    }
    let is_source = |function: &Value<'_>| {
        function.with_name(|name| name.ends_with("19hashmap_random_keys"))
            && !function.value_type().signature().0.is_void()
    };
    for call in module.functions().into_iter().filter(is_source).flat_map(Value::calls) {
        call.replace(call.ty().zero());
    }
}
