//! Inlines, promotes and folds to a fixed point, until each kernel is one function with its panics
//! lowered.
//!
//! Leaves only imported functions: the entries, the bodies of item loops, and functions that are
//! recursive, are large parts of `core`, are large and use the heap, or have their address taken. A
//! panic is a call of [`Builtin::Fail`], and a barrier one of [`Builtin::CheckedBarrier`].

use super::collect::{self, Reach, Request};
use super::large_functions::Deferred;
use super::{host, panics};
use crate::diagnostic::Result;
#[cfg(doc)]
use crate::ir::builtin::Builtin;
use crate::ir::sites::Sites;
use crate::llvm::Module;
use crate::transform::inline;

/// Needs the entries' callees collected.
pub(crate) fn run(program: &mut Module, request: Request<'_>, sites: &mut Sites) -> Result<()> {
    let (mut host, mut deferred) = (host::AfterInlining::default(), Deferred::default());
    loop {
        deferred.extend(program);
        inline::run(program)?;
        // Folding turns calls through vtables into direct ones.
        if host.run(program) | collect::run(program, request, Reach::Calls)?
            || deferred.release(program)
        {
            continue;
        }
        panics::lower(program, request.entries, sites)?;
        if !collect::run(program, request, Reach::Addresses)? {
            return Ok(());
        }
    }
}
