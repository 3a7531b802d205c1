//! Inlines, promotes and folds, until each kernel is one function that has its panics cut short.
//!
//! Leaves no dormant function: beside the entries there are only the bodies of item loops, and functions
//! that are recursive, large parts of `core` or have their address taken. A panic is a call of [`Builtin::Fail`] and a barrier one
//! of [`Builtin::CheckedBarrier`].

use super::collect::{self, Reach, Request};
use super::{legalise, panics};
#[cfg(doc)]
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::llvm::Module;
use crate::sites::Sites;

/// Bottom-up, so that each function is small by the time it is copied into its callers. Branches stay
/// branches: an iterator's `next` that has become a `select` hides its loop's trip count.
const INLINE: &str = "globaldce,cgscc(inline<only-mandatory>,function(\
    lower-expect,sroa,early-cse,simplifycfg<no-speculate-blocks>,instcombine<no-verify-fixpoint>,\
    memcpyopt,sroa,simplifycfg<no-speculate-blocks>)),globaldce";

/// Needs the calls of the entries collected.
pub(crate) fn run(program: &mut Module, request: Request<'_>, sites: &mut Sites) -> Result<()> {
    let mut host = legalise::Inlined::default();
    loop {
        inline(program)?;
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

pub(crate) fn inline(module: &mut Module) -> Result<()> {
    Ok(module.run(INLINE, None)?)
}
