//! Inlines, promotes and folds, until each kernel is one function that has its panics cut short.
//!
//! Leaves no dormant function: beside the entries there are only the bodies of item loops, and functions
//! that are recursive, large parts of `core` or have their address taken. A panic is a call of [`Builtin::Fail`] and a barrier one
//! of [`Builtin::CheckedBarrier`].

use super::collect::{self, Reach, Request};
use super::host;
use super::panics;
use crate::diagnostic::Result;
#[cfg(doc)]
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::Module;
use crate::transform::inline;

/// Needs the calls of the entries collected.
pub(crate) fn run(program: &mut Module, request: Request<'_>, sites: &mut Sites) -> Result<()> {
    let mut host = host::Inlined::default();
    loop {
        inline::run(program)?;
        // Folding turns calls through vtables into direct ones.
        if host.run(program) | collect::run(program, request, Reach::Calls)? {
            continue;
        }
        panics::cut(program, request.entries, sites)?;
        if !collect::run(program, request, Reach::Addresses)? {
            return Ok(());
        }
    }
}
