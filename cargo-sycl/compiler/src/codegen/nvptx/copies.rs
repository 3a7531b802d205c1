//! Lowers asynchronous copies to work-group memory to `cp.async`. A GPU before Ampere copies synchronously.

use sycl_abi::table::{PTX_BEFORE_AMPERE_MARK, PTX_SINCE_AMPERE_MARK};

use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Module, Value};

pub(super) fn lower(module: &Module) {
    let start = format!(
        "{PTX_BEFORE_AMPERE_MARK} {{ .reg .b64 a, b; \
         ld.global.nc.v2.b64 {{a, b}}, [$1]; st.shared.v2.b64 [$0], {{a, b}}; }}\n\
         {PTX_SINCE_AMPERE_MARK} cp.async.cg.shared.global [$0], [$1], 16;"
    );
    let finish = format!("{PTX_SINCE_AMPERE_MARK} cp.async.wait_all;");
    for block in builtin::kernel(module).blocks() {
        let mut may_be_pending = true;
        for call in block.instructions() {
            match Builtin::called_by(call) {
                Some(Builtin::StartCopy) => {
                    replace(call, &start, "r,l,~{memory}");
                    may_be_pending = true;
                }
                Some(Builtin::FinishCopies) if may_be_pending => {
                    replace(call, &finish, "~{memory}");
                    may_be_pending = false;
                }
                Some(Builtin::FinishCopies) => call.erase(),
                _ => {}
            }
        }
    }
}

fn replace(call: Value<'_>, text: &str, constraints: &str) {
    let mut addresses = call.arguments();
    addresses.truncate(2);
    let types: Vec<_> = addresses.iter().map(|address| address.ty()).collect();
    let ty = call.ty().function(&types);
    let assembly = call.module().inline_assembly(ty, text, constraints);
    call.replace(Builder::before(call).call_as(ty, assembly, &addresses));
}
