//! What the kernels of iterators and algorithms share: how an input is divided among work-items, and how
//! its parts learn what came before them.

pub(crate) mod lookback;
pub(crate) mod partition;
pub(crate) mod segmented;
pub(crate) mod words;
