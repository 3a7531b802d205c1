//! Inlines every function that is marked `alwaysinline`, and simplifies as it goes.

use crate::diagnostic::Result;
use crate::llvm::Module;

/// Bottom-up, so that each function is simplified before it is inlined. Branches are not
/// speculated: an iterator's `next` that has become a `select` hides its loop's trip count.
const INLINE: &str = "globaldce,cgscc(inline<only-mandatory>,function(\
    lower-expect,sroa,early-cse,simplifycfg<no-speculate-blocks>,instcombine<no-verify-fixpoint>,\
    memcpyopt,sroa,simplifycfg<no-speculate-blocks>)),globaldce";

pub(crate) fn run(module: &mut Module) -> Result<()> {
    Ok(module.run(INLINE, None)?)
}
