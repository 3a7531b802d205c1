//! Implements [`DIVERGENT_LOOP_CONDITIONS`](crate::ir::workarounds::Workarounds::DIVERGENT_LOOP_CONDITIONS).
//!
//! Each varying `i1` phi in a loop with barriers gets a divergent zero on every incoming edge. The fault affects a
//! boolean that is carried around such a loop through phis alone.

use crate::analysis::cfg::Cfg;
use crate::analysis::cycles::{convergence_scope, cycles};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Opcode, Value, ValueKind};

pub(super) fn run(module: &Module) {
    let cfg = Cfg::of(builtin::kernel(module));
    let mut loops = cycles(&cfg, &(0..cfg.blocks.len()).collect(), |_, _| false);
    loops.retain(|it| {
        it.iter().any(|&at| convergence_scope(cfg.blocks[at]) == Some(Scope::WorkGroup))
    });
    let uniformity = Uniformity::of(&cfg, Scope::SubGroup);
    let phis = loops.into_iter().flatten().flat_map(|block| cfg.blocks[block].phis());
    for phi in phis.filter(|&phi| phi.ty().int_bits() == Some(1) && uniformity.diverges(phi)) {
        let incoming = phi.incoming();
        for (index, &(condition, from)) in incoming.iter().enumerate() {
            let builder = Builder::before(from.terminator());
            let earlier = incoming[..index].iter().position(|edge| edge.1 == from);
            let restated = match (earlier, condition.kind()) {
                // Two edges from one block must have the same incoming value.
                (Some(earlier), _) => phi.operand(earlier),
                (None, ValueKind::Undefined) => divergent_false(&builder),
                (None, _) => builder.binary(Opcode::Xor, condition, divergent_false(&builder)),
            };
            phi.set_operand(index, restated);
        }
    }
}

/// A `false` that appears to vary between lanes. The upper half of the first parameter is zero in any launch that runs
/// its work-items.
fn divergent_false<'m>(builder: &Builder<'m>) -> Value<'m> {
    let module = builder.module();
    let first = Builtin::Parameter.call(builder, &[module.u32(0)]);
    let zero = builder.resize(builder.binary(Opcode::LShr, first, module.u64(32)), module.int(32));
    let bits = builder.binary(Opcode::And, zero, Builtin::Lane.call(builder, &[]));
    builder.resize(bits, module.int(1))
}
