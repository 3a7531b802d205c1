//! Hierarchical parallelism: code for a work-group, with loops over its items.

mod group;
mod item;
mod item_loop;
mod local_array;
mod private;
mod reduce;

pub use self::group::Group;
pub use self::item::Item;
pub use self::local_array::{LocalArray, LocalArray2d};
pub use self::private::Private;
