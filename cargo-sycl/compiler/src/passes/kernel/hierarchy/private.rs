//! Allocates the private variables of a hierarchical kernel on every work-item's stack.
//!
//! An allocation in a loop whose result may outlive the iteration needs a slot for each live
//! result, so it gets a pool of slots. The byte before each slot says whether it is in use. Where
//! there is no pool, nothing reads that byte and SROA drops it.

use std::collections::HashSet;

use sycl_abi::intrinsics::PRIVATE_SLOTS;

use crate::analysis::cfg::Cfg;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Value};

/// How group scope refers to a private variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handles {
    /// No handle is stored, so each item has its own, which can be the variable's address.
    Addresses,
    /// Work-items may read the leader's handles, and on some devices each one's stack is at a
    /// different address. So all pools are in one `alloca`, and a handle is an offset in it.
    Offsets,
}

/// The slots for the results of one allocating call.
struct Pool<'m> {
    call: Value<'m>,
    slots: u64,
    align: u64,
    stride: u64,
}

impl<'m> Pool<'m> {
    fn of(call: Value<'m>, cfg: &Cfg<'m>) -> Result<Self> {
        let [Some(size), Some(align)] = [0, 1].map(|index| call.operand(index).as_u64()) else {
            return Err(Diagnostic::internal("the layout of a private variable is not a constant"));
        };
        let repeats = cfg
            .number(call.block())
            .is_some_and(|block| cfg.reachable_after(block, |_| false)[block]);
        let slots = if repeats && may_outlive_iteration(call) { PRIVATE_SLOTS as u64 } else { 1 };
        Ok(Self { call, slots, align, stride: (align + size).next_multiple_of(align) })
    }

    /// Replaces the call with code that takes a free slot. The pool starts at the offset `first` in
    /// `memory`.
    fn allocate(&self, memory: Value<'m>, first: u64, handles: Handles) {
        let (module, builder) = (memory.module(), Builder::before(self.call));
        let handle = |start| match handles {
            Handles::Addresses => builder.offset(memory, start),
            Handles::Offsets => builder.cast(Opcode::IntToPtr, module.u64(start), self.call.ty()),
        };
        if self.slots == 1 {
            return self.call.replace(handle(first + self.align));
        }
        let (byte, entry) = (module.int(8), Builder::after(memory));
        let (mut chosen, mut found) = (self.call.ty().zero(), module.bool(false));
        for start in (0..self.slots).map(|slot| first + slot * self.stride + self.align) {
            entry.store(byte.zero(), entry.offset(memory, start - 1), 1);
            let flag = builder.offset(memory, start - 1);
            let taken = builder.load(byte, flag, 1);
            // Marks the first free slot as taken. All those before it are taken already.
            builder.store(builder.select(found, taken, byte.constant(1u8)), flag, 1);
            let free = builder.compare(IntPredicate::Eq, taken, byte.zero());
            chosen = builder.select(found, chosen, builder.select(free, handle(start), chosen));
            found = builder.binary(Opcode::Or, found, free);
        }
        self.call.replace(chosen);
    }
}

pub(super) fn run(module: &Module) -> Result<()> {
    let kernel = builtin::kernel(module);
    let cfg = Cfg::of(kernel);
    let calls = Builtin::PrivateAllocate.calls(module);
    let handles = if is_stored(calls.clone()) { Handles::Offsets } else { Handles::Addresses };
    let pools = calls.into_iter().map(|call| Pool::of(call, &cfg)).collect::<Result<Vec<_>>>()?;
    let align = pools.iter().map(|pool| pool.align).max().unwrap_or(1);
    let bytes = |pool: &Pool<'_>| (pool.slots * pool.stride).next_multiple_of(align);
    let variable = |bytes, align| {
        Builder::at_start(kernel.entry_block()).alloca(module.int(8).array(bytes), align as u32)
    };

    let common =
        (handles == Handles::Offsets).then(|| variable(pools.iter().map(bytes).sum(), align));
    let mut first = 0;
    for pool in &pools {
        match common {
            Some(common) => pool.allocate(common, first, handles),
            None => pool.allocate(variable(pool.slots * pool.stride, pool.align), 0, handles),
        }
        first += bytes(pool);
    }

    let address = |call| {
        let (builder, handle) = (Builder::before(call), call.operand(0));
        let offset = || builder.cast(Opcode::PtrToInt, handle, module.int(64));
        common.map_or(handle, |common| builder.element(module.int(8), common, offset()))
    };
    Builtin::PrivateAddress.calls(module).into_iter().for_each(|call| call.replace(address(call)));
    for release in Builtin::PrivateRelease.calls(module) {
        let (address, builder) = (address(release), Builder::before(release));
        builder.store(module.int(8).zero(), builder.offset(address, u64::MAX), 1);
        release.erase();
    }
    Ok(())
}

/// Whether one of `handles`, or anything derived from one, is stored to memory.
fn is_stored(mut handles: Vec<Value<'_>>) -> bool {
    let mut seen = HashSet::new();
    while let Some(handle) = handles.pop() {
        for user in handle.users() {
            match user.opcode() {
                Opcode::Store => return true,
                Opcode::ICmp | Opcode::Call => {}
                _ => handles.extend(seen.insert(user).then_some(user)),
            }
        }
    }
    false
}

/// A handle that no phi merges and no store keeps is dead by the time its call runs again.
fn may_outlive_iteration(handle: Value<'_>) -> bool {
    handle.users().into_iter().any(|user| match user.opcode() {
        Opcode::Store => user.operand(0) == handle,
        Opcode::Load | Opcode::ICmp | Opcode::Call | Opcode::AtomicRmw | Opcode::AtomicCmpXchg => {
            false
        }
        Opcode::GetElementPtr => may_outlive_iteration(user),
        _ => true,
    })
}
