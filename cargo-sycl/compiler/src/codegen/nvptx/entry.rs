//! The PTX entry point: its parameters, and the mark at which the CUDA back end inserts directives.

use sycl_abi::table::{ENTRY_NAME, PTX_DIRECTIVES_MARK};

use super::builtins::constant_operand;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::{self, Builtin};
use crate::llvm::{Builder, Linkage, Module};

/// Inlines the kernel into a PTX entry point with this many 64-bit parameters.
pub(super) fn add(module: &mut Module, parameters: usize) -> Result<()> {
    let kernel = builtin::kernel(module);
    kernel.set_name("");
    kernel.set_linkage(Linkage::Internal);
    kernel.add_attribute("alwaysinline");
    let entry =
        module.declare(ENTRY_NAME, module.void().function(&vec![module.int(64); parameters]));
    entry.make_ptx_kernel();
    entry.add_attribute("convergent");
    let builder = Builder::at_end(entry.append_block());
    builder.call(kernel, &[]);
    builder.ret(None);
    drop(builder);
    module.run("always-inline,globaldce", None)?;
    let parameters = builtin::kernel(module).parameters();
    Builtin::Parameter
        .calls(module)
        .into_iter()
        .for_each(|call| call.replace(parameters[constant_operand(call)]));
    Ok(())
}

/// Marks the point between the entry's parameters and its body.
pub(super) fn mark_directives(ptx: &str) -> Result<String> {
    let body = ptx.find(".entry").and_then(|entry| Some(entry + ptx[entry..].find('{')?));
    let (head, body) =
        ptx.split_at(body.ok_or_else(|| Diagnostic::internal("the PTX has no entry"))?);
    Ok(format!("{head}{PTX_DIRECTIVES_MARK}\n{body}"))
}
