//! Reads source locations and inlining chains from debug information.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sycl_abi::failure::SourceLocation;

use super::numbering;
use super::sys::{self, Ref};
use super::types::by_address;
use super::{Module, Value, ValueKind};

/// A `DILocation`: a line and column in a function, and the call that it was inlined at. They are
/// uniqued, so equal ones are identical.
#[derive(Clone, Copy)]
pub(crate) struct DebugLocation<'m> {
    pub(super) raw: Ref,
    module: &'m Module,
}

by_address!(DebugLocation);

impl<'m> Value<'m> {
    pub(crate) fn location(self) -> Option<DebugLocation<'m>> {
        // SAFETY: it is an instruction.
        DebugLocation::new(
            unsafe { sys::InstructionGetDebugLoc(self.expect(ValueKind::Instruction)) },
            self.module,
        )
    }
}

impl<'m> DebugLocation<'m> {
    fn new(raw: Ref, module: &'m Module) -> Option<Self> {
        (!raw.is_null()).then_some(Self { raw, module })
    }

    /// This location, then each call that it was inlined at, innermost first.
    pub(crate) fn inline_chain(self) -> impl Iterator<Item = Self> {
        // SAFETY: each is a location.
        let caller =
            |at: &Self| Self::new(unsafe { sys::DILocationGetInlinedAt(at.raw) }, at.module);
        std::iter::successors(Some(self), caller)
    }

    /// `None` for code that belongs to no one line.
    pub(crate) fn source(self) -> Option<SourceLocation> {
        // SAFETY: it is a location.
        let (scope, line, column) = unsafe {
            (
                sys::DILocationGetScope(self.raw),
                sys::DILocationGetLine(self.raw),
                sys::DILocationGetColumn(self.raw),
            )
        };
        Self::source_location(scope, line, column)
    }

    /// Where the function around this location starts.
    pub(crate) fn function_source(self) -> Option<SourceLocation> {
        let subprogram = self.subprogram()?;
        // SAFETY: it is a subprogram.
        Self::source_location(subprogram, unsafe { sys::DISubprogramGetLine(subprogram) }, 0)
    }

    /// The symbol of the function around this location or, if that was not recorded, its bare name.
    pub(crate) fn function_symbol(self) -> Option<String> {
        // SAFETY: a subprogram is a node, and both of these operands are strings.
        unsafe {
            let operands = self.module.metadata_operands(self.subprogram()?);
            let layout = &numbering::get().debug;
            let text = |index: usize| operands.get(index).copied().filter(|text| !text.is_null());
            Some(self.module.metadata_text(text(layout.symbol).or(text(layout.name))?))
        }
    }

    fn source_location(scope: Ref, line: u32, column: u32) -> Option<SourceLocation> {
        // rustc runs in the root of the user's workspace, and starts the link there.
        static WORKSPACE: LazyLock<PathBuf> =
            LazyLock::new(|| env::current_dir().unwrap_or_default());
        let mut len = 0;
        // SAFETY: it is a scope, and its file's names live with the context.
        let [directory, name] = unsafe {
            let file =
                Some(sys::DIScopeGetFile(scope)).filter(|file| !file.is_null() && line != 0)?;
            let directory = sys::bytes(sys::DIFileGetDirectory(file, &mut len), len as usize);
            [directory, sys::bytes(sys::DIFileGetFilename(file, &mut len), len as usize)]
        }
        .map(String::from_utf8_lossy);
        // Without its directory, a dependency's `src/lib.rs` would pass for the user's.
        let path = Path::new(&*directory).join(&*name);
        let file = path.strip_prefix(&*WORKSPACE).unwrap_or(&path).display().to_string();
        Some(SourceLocation { file, line, column })
    }

    pub(super) fn subprogram(self) -> Option<Ref> {
        let layout = &numbering::get().debug;
        // SAFETY: it is a location, and each scope is a node.
        unsafe {
            let mut scope = sys::DILocationGetScope(self.raw);
            while sys::GetMetadataKind(scope) != layout.subprogram {
                let parent = self.module.metadata_operands(scope).get(layout.parent).copied();
                scope = sys::ValueAsMetadata(parent.filter(|parent| !parent.is_null())?);
            }
            Some(scope)
        }
    }
}

impl Module {
    /// A node's operands as values, with null for those that are absent.
    ///
    /// # Safety
    /// `node` is a metadata node of this module's context.
    pub(super) unsafe fn metadata_operands(&self, node: Ref) -> Vec<Ref> {
        // SAFETY: the caller's promise, and there is room for the operands.
        unsafe {
            let node = sys::MetadataAsValue(self.raw_context(), node);
            let mut operands = vec![std::ptr::null_mut(); sys::GetMDNodeNumOperands(node) as usize];
            sys::GetMDNodeOperands(node, operands.as_mut_ptr());
            operands
        }
    }

    /// The text of one of those operands, which is empty unless it is a string.
    ///
    /// # Safety
    /// `operand` is a value of this module's context.
    pub(super) unsafe fn metadata_text(&self, operand: Ref) -> String {
        let mut len = 0;
        // SAFETY: the caller's promise, and strings live with the context.
        let text = unsafe { sys::bytes(sys::GetMDString(operand, &mut len), len as usize) };
        String::from_utf8_lossy(text).into_owned()
    }
}
