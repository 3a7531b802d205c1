//! The stages between the host's bitcode and a target, a pass to a file.

pub(crate) mod legalise;
