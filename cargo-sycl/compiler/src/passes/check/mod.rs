//! Checks that a kernel has the same meaning on a device as on the host, or rejects it with an
//! error at the user's line.

pub(crate) mod host_services;
pub(crate) mod lost_writes;
pub(crate) mod pointers;
pub(crate) mod races;
mod refusal;
