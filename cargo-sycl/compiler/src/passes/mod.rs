//! The passes between the host's bitcode and a target, in a folder for each phase.
//!
//! The phases run in this order, and each imports only from earlier ones: [`import`], [`check`], [`kernel`],
//! [`optimise`], [`lower`], [`legalise`], [`workarounds`]. A pass's note says what it needs and what it leaves.
//! No pass knows an image format. It is given a target's capabilities and workarounds instead.

pub(crate) mod check;
pub(crate) mod import;
pub(crate) mod kernel;
pub(crate) mod legalise;
pub(crate) mod lower;
pub(crate) mod optimise;
pub(crate) mod workarounds;
