//! Why a kernel cannot be lowered. The command renders these in rustc's style.

use sycl_abi::failure::SourceLocation;

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The kernel does something that a device cannot.
    Unsupported,
    /// A file of the build cannot be read or written.
    Input,
    /// A bug in this compiler or in LLVM.
    Internal,
}

/// A function, and a line in it.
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
    /// Whose fault it is.
    pub fault: Fault,
    /// What is wrong, as the text after `error:`.
    pub message: String,
    /// The kernel and where it is written, if the error concerns one.
    pub kernel: Option<Box<Frame>>,
    /// The calls that lead to the fault: the kernel's own line first, the faulty operation last.
    pub calls: Vec<Frame>,
    /// What to do.
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into(), kernel: None, calls: Vec::new(), help: None }
    }
}
