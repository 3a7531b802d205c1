//! Links functions from the host's bitcode on demand.
//!
//! A function that is linked stays `optnone` until it is *adopted* as device code, so LLVM's passes skip those
//! that only came along with another.

use crate::diagnostic::Result;
use crate::llvm::{Linkage, Module, Value};
use crate::symbol;

/// How the name of a declaration starts that stands for a function of `sycl_device_lib::support`.
pub(crate) const SUPPORT: &str = "sycl.support.";

/// Links the definitions of `symbols`, and whatever they refer to in the same unit.
pub(crate) fn link(program: &mut Module, bitcode: &[u8], symbols: &[String]) -> Result<()> {
    program.link(bitcode, |_, unit| {
        for global in [unit.functions(), unit.globals(), unit.aliases()].concat() {
            if global.is_declaration() {
                continue;
            }
            if global.with_name(|name| name.starts_with("llvm.")) {
                // Lists of constructors and of symbols to keep, which would bring all their members.
                global.set_name("");
                global.set_linkage(Linkage::Internal);
            } else if !global.is_internal() {
                global.set_linkage(Linkage::LinkOnceOdr);
            }
        }
        // A unit may be linked again for other symbols, which would copy all that is internal to it.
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

/// The mark of an adopted function: rustc gives no function this attribute.
pub(crate) const IMPORTED: &str = "convergent";

pub(crate) fn is_imported(function: Value<'_>) -> bool {
    function.has_attribute(IMPORTED)
}
