//! Facts about IR that several passes need. Nothing here changes a module.

pub(crate) mod cfg;
