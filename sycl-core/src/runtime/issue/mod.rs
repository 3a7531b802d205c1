//! The runtime's `issue` layer.

mod buffers;
mod command;
mod dispatch;
pub(super) mod parts;

pub(crate) use self::buffers::Buffers;
pub(crate) use self::command::try_issue;
pub(crate) use self::parts::Parts;
