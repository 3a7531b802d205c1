//! Links functions from the host's bitcode on demand.
//!
//! A linked function stays `optnone` until it is *imported* as device code, so LLVM's passes skip
//! those that the linker only brought in with another.

use crate::diagnostic::Result;
use crate::llvm::{Linkage, Module, Value};
use crate::symbol;

/// The name prefix of a placeholder declaration for a function of `sycl_device_lib::support`.
pub(crate) const SUPPORT: &str = "sycl.support.";

/// Links the definitions of `symbols`, and whatever they refer to in the same unit.
pub(crate) fn link(program: &mut Module, bitcode: &[u8], symbols: &[String]) -> Result<()> {
    program.link(bitcode, |_, unit| {
        for global in [unit.functions(), unit.globals(), unit.aliases()].concat() {
            if global.is_declaration() {
                continue;
            }
            if global.with_name(|name| name.starts_with("llvm.")) {
                // `llvm.global_ctors`, `llvm.used` and the like would pull in all their members.
                global.set_name("");
                global.set_linkage(Linkage::Internal);
            } else if !global.is_internal() {
                global.set_linkage(Linkage::LinkOnceOdr);
            }
        }
        // A unit may be linked again for other symbols, which would duplicate its internal globals.
        // A static must keep one address.
        for global in unit.globals().into_iter().filter(|global| global.is_internal()) {
            if global.with_name(symbol::is_mangled) {
                global.set_linkage(Linkage::LinkOnceOdr);
            }
        }
        for function in symbols.iter().filter_map(|symbol| unit.function(symbol)) {
            function.set_linkage(Linkage::LinkOnceOdr);
        }
    })?;
    for alias in program.aliases().into_iter().filter(|alias| alias.is_used()) {
        alias.replace_uses(alias.operand(0));
    }
    for function in program.definitions().into_iter().filter(|&function| !is_imported(function)) {
        function.remove_attribute("alwaysinline");
        ["optsize", "minsize"]
            .into_iter()
            .for_each(|attribute| function.remove_attribute(attribute));
        ["noinline", "optnone"].into_iter().for_each(|attribute| function.add_attribute(attribute));
    }
    Ok(())
}

/// The attribute that marks an imported function. rustc never emits it.
pub(crate) const IMPORTED: &str = "convergent";

pub(crate) fn is_imported(function: Value<'_>) -> bool {
    function.has_attribute(IMPORTED)
}
