//! Collections that live on the device, and that kernels share.

mod hash_map;

pub use self::hash_map::{HashMap, MapRead, MapWrite};
