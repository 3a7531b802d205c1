//! Lowers sub-group operations to warp intrinsics.
//!
//! Each has the full member mask: the hardware does not wait for the lanes that a partial warp lacks.

use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Opcode, Value};

/// The clamp operand of `shfl`: the last lane that it may read or, for `shfl.up`, the first.
const LAST_LANE: u32 = 31;
const FIRST_LANE: u32 = 0;

pub(super) fn lower(module: &Module) {
    for call in builtin::kernel(module).instructions() {
        let Some(builtin) = Builtin::called_by(call) else { continue };
        let builder = Builder::before(call);
        let shuffle = |name, limit| {
            in_warp(&builder, name, &[call.operand(0), call.operand(1), module.u32(limit)])
        };
        call.replace(match builtin {
            Builtin::Lane => {
                builder.call(module.intrinsic("llvm.nvvm.read.ptx.sreg.laneid", &[]), &[])
            }
            Builtin::Shuffle => shuffle("shfl.sync.idx.i32", LAST_LANE),
            Builtin::ShuffleXor => shuffle("shfl.sync.bfly.i32", LAST_LANE),
            Builtin::ShuffleUp => shuffle("shfl.sync.up.i32", FIRST_LANE),
            Builtin::Ballot if call.operand(1).as_u64() == Some(0) => {
                ballot(&builder, call.operand(0))
            }
            Builtin::Ballot => module.u32(0),
            Builtin::CountLanes => {
                let count = module.intrinsic("llvm.ctpop", &[call.ty()]);
                builder.call(count, &[ballot(&builder, call.operand(0))])
            }
            Builtin::MatchByte => match_byte(&builder, call),
            Builtin::SubGroupBarrier => in_warp(&builder, "bar.warp.sync", &[]),
            _ => continue,
        });
    }
}

/// A ballot for each bit, since `match.any` takes time for each distinct value. In this form the driver moves all the
/// bits to predicate registers at once.
fn match_byte<'m>(builder: &Builder<'m>, call: Value<'m>) -> Value<'m> {
    let module = builder.module();
    let ty = call.called_type();
    (0..8).fold(ballot(builder, module.bool(true)), |same, bit| {
        let text = format!(
            "{{ .reg .pred set; and.b32 $0, $1, {}; setp.ne.u32 set, $0, 0; \
             vote.sync.ballot.b32 $0, set, 0xffffffff; @!set not.b32 $0, $0; }}",
            1 << bit
        );
        let assembly = module.inline_assembly(ty, &text, "=r,r,~{memory}");
        builder.binary(Opcode::And, same, builder.call_as(ty, assembly, &[call.operand(0)]))
    })
}

fn in_warp<'m>(builder: &Builder<'m>, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
    let module = builder.module();
    let intrinsic = module.intrinsic(&format!("llvm.nvvm.{name}"), &[]);
    builder.call(intrinsic, &[&[module.u32(u32::MAX)], arguments].concat())
}

fn ballot<'m>(builder: &Builder<'m>, vote: Value<'m>) -> Value<'m> {
    in_warp(builder, "vote.ballot.sync", &[vote])
}
