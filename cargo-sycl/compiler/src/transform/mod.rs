//! Utilities that change IR on behalf of several passes, like LLVM's `Transforms/Utils`.

pub(crate) mod clone;
pub(crate) mod demote;
pub(crate) mod dispatch;
pub(crate) mod inline;
pub(crate) mod latches;
pub(crate) mod opaque;
pub(crate) mod prune;
