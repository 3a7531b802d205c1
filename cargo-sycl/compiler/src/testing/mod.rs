//! Helpers for the passes' unit tests: parsing and printing small modules.

pub(crate) mod reference;

use std::sync::Once;

use crate::llvm::{self, Context, Machine, Module};

/// Loads the LLVM of the active toolchain.
pub(crate) fn load_llvm() {
    static LOAD: Once = Once::new();
    LOAD.call_once(|| {
        llvm::load(&llvm::locate_llvm("rustc".as_ref(), llvm::LlvmVersion::TESTED[0]).unwrap())
            .unwrap()
    });
}

/// Parses and verifies `ir`, with the devices' data layout.
pub(crate) fn parse(ir: &str) -> Module {
    load_llvm();
    let mut module = Module::parse(&Context::new(), ir.as_bytes()).unwrap();
    Machine::nvptx().unwrap().set_target(&mut module);
    module.verify().unwrap();
    module
}

/// Verifies `module` and prints its definitions, for a snapshot.
pub(crate) fn definitions(module: &Module) -> String {
    module.verify().unwrap_or_else(|error| panic!("{error}\n{module}"));
    without_declarations(&module.to_string())
}

/// The definitions in the `text` of a module.
pub(crate) fn without_declarations(text: &str) -> String {
    let code = text.lines().filter(|line| {
        let header = ["declare ", "attributes ", "target ", "source_filename", ";", "!"];
        !line.is_empty() && !header.iter().any(|start| line.starts_with(start))
    });
    code.map(|line| line.split("  ; ").next().unwrap_or(line).trim_end().to_owned() + "\n")
        .collect()
}
