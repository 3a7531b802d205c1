//! Makes sure that a kernel means the same on a device as on the host, or refuses it with the user's line.

pub(crate) mod pointers;
pub(crate) mod races;
mod refusal;
pub(crate) mod services;
