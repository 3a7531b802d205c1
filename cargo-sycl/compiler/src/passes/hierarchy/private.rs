//! Gives each private variable a place on every work-item's stack.
//!
//! A call that is in a loop, and whose result may outlive the iteration, needs a place for each result
//! that is live. It gets a pool. Every place has a byte before it that says whether it is taken; where
//! there is no pool, nothing reads that byte and SROA drops it.

use sycl_abi::intrinsics::PRIVATE_SLOTS;

use crate::Diagnostic;
use crate::analysis::cfg::Cfg;
use crate::builtin::{self, Builtin};
use crate::diagnostic::Result;
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Value};

pub(super) fn run(module: &Module) -> Result<()> {
    let kernel = builtin::kernel(module);
    let cfg = Cfg::of(kernel);
    let byte = module.int(8);
    for call in Builtin::PrivateAllocate.calls(module) {
        let [Some(size), Some(align)] = [0, 1].map(|index| call.operand(index).as_u64()) else {
            return Err(Diagnostic::internal("the layout of a private variable is not a constant"));
        };
        let repeats =
            cfg.number(call.block()).is_some_and(|block| cfg.after(block, |_| false)[block]);
        let places = if repeats && may_outlive_iteration(call) { PRIVATE_SLOTS as u64 } else { 1 };
        let stride = (align + size).next_multiple_of(align);

        let entry = Builder::at_start(kernel.entry_block());
        let pool = entry.alloca(byte.array(places * stride), align as u32);
        let builder = Builder::before(call);
        if places == 1 {
            call.replace(builder.offset(pool, align));
            continue;
        }
        let mut chosen = call.ty().zero();
        let mut found = module.bool(false);
        for start in (0..places).map(|place| place * stride + align) {
            entry.store(byte.zero(), entry.offset(pool, start - 1), 1);
            let flag = builder.offset(pool, start - 1);
            let taken = builder.load(byte, flag, 1);
            // The first place that is free becomes taken, and any before it are already.
            builder.store(builder.select(found, taken, byte.constant(1u8)), flag, 1);
            let free = builder.compare(IntPredicate::Eq, taken, byte.zero());
            chosen = builder.select(
                found,
                chosen,
                builder.select(free, builder.offset(pool, start), chosen),
            );
            found = builder.binary(Opcode::Or, found, free);
        }
        call.replace(chosen);
    }
    for release in Builtin::PrivateRelease.calls(module) {
        let builder = Builder::before(release);
        builder.store(byte.zero(), builder.offset(release.operand(0), u64::MAX), 1);
        release.erase();
    }
    Ok(())
}

/// An address that no phi merges and no store keeps is dead by the time its call runs again.
fn may_outlive_iteration(address: Value<'_>) -> bool {
    address.users().into_iter().any(|user| match user.opcode() {
        Opcode::Store => user.operand(0) == address,
        Opcode::Load | Opcode::ICmp | Opcode::Call | Opcode::AtomicRmw | Opcode::AtomicCmpXchg => {
            false
        }
        Opcode::GetElementPtr => may_outlive_iteration(user),
        _ => true,
    })
}
