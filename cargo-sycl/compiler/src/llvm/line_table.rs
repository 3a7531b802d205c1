//! Writes debug information that holds only a line table.

use std::collections::HashMap;
use std::ptr::null_mut;

use sycl_abi::failure::SourceLocation;

use super::{DebugLocation, Module, Value, ValueKind, sys};

const RUST: i32 = 27;

/// LLVM's `DebugDirectivesOnly`. Any other kind marks PTX as `debug`, which a driver does not optimise.
const DIRECTIVES_ONLY: i32 = 3;

impl Module {
    /// Removes all debug information, and puts these instructions of one function at these lines.
    /// What comes before the first of them is at `start`.
    pub(crate) fn replace_debug_info(
        &self,
        start: &SourceLocation,
        lines: &[(Value<'_>, SourceLocation)],
    ) {
        let none = c"".as_ptr();
        // SAFETY: debug records are not instructions, so stripping leaves those in `lines`.
        // Each text has its length, and each node is of the kind that the next call takes.
        unsafe {
            sys::StripModuleDebugInfo(self.raw);
            let builder = sys::CreateDIBuilder(self.raw);
            let file = |path: &str| {
                sys::DIBuilderCreateFile(builder, path.as_ptr().cast(), path.len(), none, 0)
            };
            let main = file(&start.file);
            sys::DIBuilderCreateCompileUnit(
                builder,
                RUST,
                main,
                none,
                0,
                1,
                none,
                0,
                0,
                none,
                0,
                DIRECTIVES_ONLY,
                0,
                0,
                0,
                none,
                0,
                none,
                0,
            );
            let ty = sys::DIBuilderCreateSubroutineType(builder, main, null_mut(), 0, 0);
            let (name, line) = (c"kernel", start.line);
            let function = sys::DIBuilderCreateFunction(
                builder,
                main,
                name.as_ptr(),
                name.count_bytes(),
                none,
                0,
                main,
                line,
                ty,
                0,
                1,
                line,
                0,
                1,
            );
            let mut scopes = HashMap::new();
            for (instruction, SourceLocation { file: path, line, column }) in lines {
                let scope = *scopes.entry(path).or_insert_with(|| {
                    sys::DIBuilderCreateLexicalBlockFile(builder, function, file(path), 0)
                });
                let location = sys::DIBuilderCreateDebugLocation(
                    self.raw_context(),
                    *line,
                    *column,
                    scope,
                    null_mut(),
                );
                sys::InstructionSetDebugLoc(instruction.expect(ValueKind::Instruction), location);
            }
            sys::DIBuilderFinalize(builder);
            sys::DisposeDIBuilder(builder);
        }
        self.ask_for_dwarf();
    }

    /// Code for MSVC asks only for CodeView, which no device has, and LLVM would then write no lines at all.
    fn ask_for_dwarf(&self) {
        const KEY: &str = "Dwarf Version";
        const WARN_IF_DIFFERENT: i32 = 1;
        // SAFETY: the key comes with its length, and the value is a constant.
        unsafe {
            if sys::GetModuleFlag(self.raw, KEY.as_ptr().cast(), KEY.len()).is_null() {
                let version = sys::ValueAsMetadata(self.u32(4).raw);
                sys::AddModuleFlag(
                    self.raw,
                    WARN_IF_DIFFERENT,
                    KEY.as_ptr().cast(),
                    KEY.len(),
                    version,
                );
            }
        }
    }
}

impl Value<'_> {
    /// Attaches to this function the `DISubprogram` that `location` is in.
    pub(crate) fn set_subprogram_from(self, location: DebugLocation<'_>) {
        if let Some(subprogram) = location.subprogram() {
            // SAFETY: they are a function and a subprogram.
            unsafe { sys::SetSubprogram(self.expect(ValueKind::Function), subprogram) };
        }
    }
}
