//! Refuses what no device can do, with the user's line and a remedy. Changes nothing.

mod pointers;
mod services;

pub(crate) use self::pointers::run as pointers;
pub(crate) use self::services::run as services;
