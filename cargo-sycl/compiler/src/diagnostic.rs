//! Compile errors. `cargo sycl` renders them in rustc's style.

use sycl_abi::failure::SourceLocation;

use crate::llvm::{LlvmError, Value};
use crate::symbol;

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The category of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    /// The kernel does something that a device cannot.
    Unsupported,
    /// The kernel reaches code that only the host can run, such as C, assembly or a system call.
    HostCode,
    /// A file of the build cannot be read or written.
    Input,
    /// A bug in this compiler or in LLVM.
    Internal,
}

/// One frame of a call chain: a function and a line in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function's path.
    pub function: String,
    /// The line, if it is known.
    pub location: Option<SourceLocation>,
}

/// One error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// The error's category.
    pub kind: DiagnosticKind,
    /// What is wrong, as the text after `error:`.
    pub message: String,
    /// The kernel and where it is written, if the error concerns one.
    pub kernel: Option<Box<Frame>>,
    /// The call chain that leads to the error: the kernel's own line first, the offending operation
    /// last.
    pub calls: Vec<Frame>,
    /// How to fix it, as the text after `help:`.
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(kind: DiagnosticKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), kernel: None, calls: Vec::new(), help: None }
    }

    /// A bug in this compiler.
    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(DiagnosticKind::Internal, message)
    }

    /// An error for an `instruction` that no device supports.
    pub(crate) fn unsupported(
        instruction: Value<'_>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        let (calls, help) = (Frame::chain(instruction), Some(help.into()));
        Self { calls, help, ..Self::new(DiagnosticKind::Unsupported, message) }
    }
}

impl From<LlvmError> for Diagnostic {
    fn from(error: LlvmError) -> Self {
        Self::internal(format!("LLVM refused the kernel's code: {}", error.0.trim()))
    }
}

impl Frame {
    /// The innermost location in the inlining chain of `instruction` that is in user code.
    pub(crate) fn innermost_user_location(instruction: Value<'_>) -> Option<SourceLocation> {
        let mut frames = Self::chain(instruction).into_iter().rev();
        frames.find_map(|frame| frame.location.filter(|_| !symbol::is_library(&frame.function)))
    }

    /// The inlining chain of `instruction`, outermost first, starting at the first frame in user
    /// code.
    pub(crate) fn chain(instruction: Value<'_>) -> Vec<Self> {
        let locations =
            instruction.location().into_iter().flat_map(|location| location.inline_chain());
        let mut frames: Vec<_> = locations
            .map(|at| {
                let function = symbol::demangle(&at.function_symbol().unwrap_or_default());
                Self { function, location: at.source() }
            })
            .collect();
        frames.reverse();
        let first_own = frames.iter().position(|frame| !symbol::is_library(&frame.function));
        frames.split_off(first_own.unwrap_or(0))
    }
}
