//! Gives a kernel that allocates its heaps: one in each work-item's private memory, and one in work-group memory for
//! a hierarchical kernel's group scope.
//!
//! The steps are spread over the pipeline:
//!
//! 1. [`promote`] turns the allocations that it can into variables, and [`group_scope`] leaves calls to the leader.
//! 2. The pointer check sees each allocation that is left as an object of its own.
//! 3. [`link`] replaces them with calls of the device library's allocator, and reports [`exhaustion`].
//! 4. Once calls are flattened, each instruction is in one scope, and [`scopes`] says which heap it uses.
//! 5. [`memory`] places the heaps.

mod exhaustion;
pub(crate) mod group_scope;
pub(crate) mod memory;
pub(crate) mod promote;
pub(crate) mod scopes;
mod unused;

use sycl_abi::failure::SourceLocation;

use super::calls::NEVER_SHARED;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::sites::Sites;
use crate::ir::{leader_loop, linking};
use crate::llvm::{Builder, Linkage, Module, Opcode};

/// The heap's operations, each with the name of the function in `sycl_device_lib::support` that does it.
pub(crate) const OPERATIONS: [(Builtin, &str); 3] = [
    (Builtin::HeapAllocate, "allocator::allocate"),
    (Builtin::HeapResize, "allocator::resize"),
    (Builtin::HeapRelease, "allocator::release"),
];

/// The allocator, imported and simplified.
pub(crate) struct Allocator {
    pub(crate) bitcode: Vec<u8>,
    /// The function for each of the [`OPERATIONS`].
    pub(crate) symbols: [String; 3],
}

/// Needs every call direct. Leaves none of the [`OPERATIONS`], and no [`Builtin::HeapExhausted`]. `allocator` is called
/// only if the kernel allocates. A failure with no user code in its call chain reports the `kernel`'s own line.
pub(crate) fn link<'a>(
    module: &mut Module,
    allocator: impl FnOnce() -> Result<&'a Allocator>,
    sites: &mut Sites,
    kernel: Option<&SourceLocation>,
) -> Result<()> {
    exhaustion::run(module, sites, kernel);
    if !Builtin::HeapAllocate.is_called_in(module) {
        return unused::run(module);
    }
    let Allocator { bitcode, symbols } = allocator()?;
    call_allocator(module, symbols);
    linking::link(module, bitcode, symbols)?;
    for function in module.definitions().into_iter().filter(|it| symbols.contains(&it.name())) {
        function.set_linkage(Linkage::Internal);
    }
    // These two are shorter than the spills around a call of a routine.
    let [allocate, _, release] = symbols;
    for function in [allocate, release].into_iter().filter_map(|symbol| module.function(symbol)) {
        function.add_attribute(NEVER_SHARED);
    }
    forget_distinct_blocks(module);
    Ok(())
}

fn call_allocator(module: &Module, symbols: &[String]) {
    let group_scope =
        Builtin::EnterGroupScope.is_called_in(module).then(|| builtin::kernel(module));
    for ((operation, _), symbol) in OPERATIONS.into_iter().zip(symbols) {
        for call in operation.calls(module) {
            let builder = Builder::before(call);
            let arguments =
                [vec![Builtin::HeapMemory.call(&builder, &[])], call.arguments()].concat();
            let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            let new = builder.call(module.declare(symbol, call.ty().function(&types)), &arguments);
            call.replace(new);
            if group_scope == Some(new.block().function()) {
                leader_loop::wrap(new);
            }
        }
    }
}

/// rustc tells LLVM that a `Box` aliases nothing for a whole call, even one that frees it. That holds only while the
/// allocator is opaque, and hides that the next block is at the same address.
fn forget_distinct_blocks(module: &Module) {
    for function in module.definitions() {
        for parameter in 0..function.parameters().len() {
            function.remove_parameter_attribute(parameter, "noalias");
        }
        for instruction in function.instructions() {
            if instruction.calls_prefix("llvm.experimental.noalias") {
                instruction.erase();
            } else {
                // The inliner reads the call's attributes too.
                if instruction.opcode() == Opcode::Call {
                    for parameter in 0..instruction.arguments().len() {
                        instruction.remove_parameter_attribute(parameter, "noalias");
                    }
                }
                ["alias.scope", "noalias"]
                    .into_iter()
                    .for_each(|it| instruction.remove_metadata(it));
            }
        }
    }
}
