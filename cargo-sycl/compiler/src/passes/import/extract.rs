//! Extracts one kernel from the simplified program into a module of its own.
//!
//! Leaves nothing in the module, except debug information, that depends on the kernel's source
//! location or on the rest of the program: the key is removed and returned, and the sites are
//! renumbered.

use std::rc::Rc;

use sycl_abi::entry::KernelKey;
use sycl_abi::failure::{Site, SourceLocation};
use sycl_abi::table::ENTRY_NAME;

use super::{hash_keys, large_functions, printing};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::Builtin;
use crate::ir::linking;
use crate::ir::sites::Sites;
use crate::llvm::{Context, Linkage, Module, Space, Value};
use crate::symbol;

pub(crate) struct Extracted {
    pub(crate) module: Module,
    pub(crate) key: KernelKey,
    pub(crate) argument_size: u64,
    pub(crate) argument_align: u64,
    pub(crate) sites: Sites,
}

pub(crate) fn run(
    context: &Rc<Context>,
    program: &[u8],
    entry: &str,
    all_sites: &[Site],
) -> Result<Extracted> {
    let mut module = Module::new(context);
    module.declare(entry, module.void().function(&[module.pointer(Space::Generic)]));
    linking::link(&mut module, program, &[entry.to_owned()])?;
    for global in [module.functions(), module.globals()].concat() {
        if global.with_name(|name| name == entry) {
            global.set_name(ENTRY_NAME);
            global.set_linkage(Linkage::External);
        } else if !global.is_declaration() {
            global.set_linkage(Linkage::Internal);
        }
    }

    printing::resolve(&mut module)?;
    large_functions::inline_single_uses(&mut module)?;
    hash_keys::run(&module);

    let declarations = Builtin::DeclareKernel.calls(&module);
    let constants: Option<Vec<_>> = declarations
        .first()
        .and_then(|call| call.arguments().into_iter().map(Value::as_u64).collect());
    let Some([low, high, argument_size, argument_align]) =
        constants.and_then(|all| <[u64; 4]>::try_from(all).ok())
    else {
        return Err(Diagnostic::internal("the kernel's key did not fold to a constant"));
    };
    declarations.into_iter().for_each(Value::erase);

    let mut sites = Sites::default();
    let with_sites = [
        Builtin::Fail,
        Builtin::CheckedBarrier,
        Builtin::GroupConvergence,
        Builtin::SubGroupConvergence,
    ];
    for call in with_sites.map(|builtin| builtin.calls(&module)).concat() {
        let site = call.operand(0).as_u64().and_then(|number| all_sites.get(number as usize));
        let site = site.ok_or_else(|| Diagnostic::internal("a site's number is not a constant"))?;
        call.set_operand(0, module.u32(sites.add(site.clone())));
    }
    Ok(Extracted { module, key: KernelKey([low, high]), argument_size, argument_align, sites })
}

/// The source location of the closure with this path, if any of its code is left.
pub(crate) fn location(module: &Module, closure: &str) -> Option<SourceLocation> {
    let mut seen = std::collections::HashSet::new();
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let mut locations =
        instructions.filter_map(Value::location).flat_map(|location| location.inline_chain());
    // Generic arguments start with `::<` in a function's path, but with `<` in a type's.
    let as_type = |path: &str| path.replace("::<", "<");
    let is_closure = |symbol: String| {
        symbol.starts_with("_RNC") && as_type(&symbol::demangle(&symbol)) == as_type(closure)
    };
    locations
        .find(|&at| seen.insert(at) && at.function_symbol().is_some_and(is_closure))?
        .function_source()
}

impl Extracted {
    /// The kernel's IR as text, without names or source locations, for use as a cache key.
    pub(crate) fn canonical_text(&self) -> String {
        let mut module = self.module.clone();
        module.strip_debug_info();
        for global in [module.functions(), module.globals()].concat() {
            if global.is_internal() {
                global.set_name("");
            }
        }
        // Strings in metadata name the compiler, and the functions that alias scopes came from.
        let text = format!("{} {}\n{module}", self.argument_size, self.argument_align);
        let without_strings = |line| match str::split_once(line, "!\"") {
            Some((start, _)) if line.starts_with('!') => start,
            _ => line,
        };
        text.lines().flat_map(|line| [without_strings(line), "\n"]).collect()
    }
}
