//! Lays out work-group memory: first the kernel's static allocations, then the launch's local
//! accessors.

use sycl_abi::launch::LOCAL_ALIGNMENT;

use super::builtin::{self, Builtin, LOCAL_MEMORY};
use crate::llvm::{Builder, Module, Opcode, Space, Value};

/// The size of the kernel's static allocations in work-group memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    taken: u64,
}

/// The start of work-group memory.
fn base(module: &Module) -> Value<'_> {
    module.global(LOCAL_MEMORY).unwrap_or_else(|| {
        let memory = module.add_global(LOCAL_MEMORY, module.int(8).array(0), Space::Local);
        memory.set_alignment(LOCAL_ALIGNMENT as u32);
        memory
    })
}

/// A builder for operations that all fold to constants.
fn folder(module: &Module) -> Builder<'_> {
    Builder::at_start(builtin::kernel(module).entry_block())
}

impl Layout {
    /// The offset at which the launch's allocations start.
    pub(crate) fn bytes(self) -> u64 {
        self.taken.next_multiple_of(LOCAL_ALIGNMENT as u64)
    }

    /// Allocates work-group memory, and returns its generic address.
    pub(crate) fn reserve<'m>(&mut self, module: &'m Module, size: u64, align: u64) -> Value<'m> {
        let offset = self.taken.next_multiple_of(align);
        self.taken = offset + size;
        let builder = folder(module);
        builder.cast(
            Opcode::AddrSpaceCast,
            builder.offset(base(module), offset),
            module.pointer(Space::Generic),
        )
    }

    /// Moves an `alloca` to work-group memory.
    pub(crate) fn share(&mut self, variable: Value<'_>) {
        /// The alignment of the widest load.
        const WIDE: u64 = 16;
        let size = variable.allocated_type().size();
        let align = u64::from(variable.alignment()).max(if size >= WIDE { WIDE } else { 1 });
        variable
            .users()
            .into_iter()
            .filter(|user| user.calls_prefix("llvm.lifetime"))
            .for_each(Value::erase);
        variable.replace(self.reserve(variable.module(), size, align));
    }

    /// Inserts space at offset 0, after everything else is laid out, and returns its address.
    pub(crate) fn prepend<'m>(&mut self, module: &'m Module) -> Value<'m> {
        let old = base(module);
        old.set_name("");
        let new = base(module);
        old.replace(folder(module).offset(new, LOCAL_ALIGNMENT as u64));
        self.taken = self.bytes() + LOCAL_ALIGNMENT as u64;
        new
    }

    /// Lowers the handles of local memory, which are offsets from the launch's part, to addresses.
    /// The handle of a static allocation is negative.
    pub(crate) fn resolve_handles(self, module: &Module) {
        let start = || folder(module).offset(base(module), self.bytes());
        for call in Builtin::LocalAddress.calls(module) {
            let (builder, handle) = (Builder::before(call), call.operand(0));
            if Builtin::called_by(handle) == Some(Builtin::LocalHandle) {
                call.replace(handle.operand(0));
            } else {
                let address =
                    builder.element(module.int(8), start(), builder.resize(handle, module.int(32)));
                call.replace(builder.cast(Opcode::AddrSpaceCast, address, call.ty()));
            }
        }
        for call in Builtin::LocalHandle.calls(module) {
            let builder = Builder::before(call);
            let address =
                builder.cast(Opcode::AddrSpaceCast, call.operand(0), module.pointer(Space::Local));
            let [at, start] = [address, start()]
                .map(|pointer| builder.cast(Opcode::PtrToInt, pointer, module.int(32)));
            call.replace(builder.resize(builder.binary(Opcode::Sub, at, start), call.ty()));
        }
    }
}
