//! Traits that exist for the messages that rustc gives when a kernel captures the wrong thing.

use std::ops::{Index, IndexMut};

use crate::Buffer;

/// A closure that can be copied to a device, since all that it captures is `Copy`.
///
/// Every `Copy` type has this trait, so generic code need not name it. It is there for its error message.
#[diagnostic::on_unimplemented(
    message = "this kernel captures a value that cannot be copied to a device",
    label = "all that it captures must be `Copy`",
    note = "for a `Vec` or a `String`: put the data in a `Buffer`, or in an array if it is short",
    note = "for a `Buffer`: capture `h.read(&buffer)` or `h.write(&buffer)`, or in an iterator use \
            `.with(&buffer)`",
    note = "for `self`: copy the fields that the kernel needs, as in `let dt = self.dt;`, and capture those",
    note = "for a struct of plain values: add `#[derive(Clone, Copy)]` to it",
    note = "for a closure or a value of a generic type: add `+ Copy + Send + Sync + 'static` to its bounds"
)]
// Without the parameter, rustc suggests calling the closure, whose result has the trait too.
pub trait CopyToDevice<F = Self>: Copy {}

#[diagnostic::do_not_recommend]
impl<F: Copy> CopyToDevice for F {}

/// No type has this trait: it exists for the message that `buffer[id]` gives.
#[diagnostic::on_unimplemented(
    message = "a `Buffer` cannot be indexed with `[]`",
    label = "its elements may be on another device",
    note = "in a kernel, index the accessor from `h.read(&buffer)`, or in an iterator from `.with(&buffer)`",
    note = "on the host, use `buffer.get(id)`, `buffer.host_read()` or `buffer.host_write()`"
)]
pub trait UseAnAccessor {
    /// Can never be called, since no value has this trait.
    fn absurd<T>(self) -> T;
}

#[doc(hidden)]
impl<T, E, I: UseAnAccessor> Index<I> for Buffer<T, E> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        id.absurd()
    }
}

#[doc(hidden)]
impl<T, E, I: UseAnAccessor> IndexMut<I> for Buffer<T, E> {
    fn index_mut(&mut self, id: I) -> &mut T {
        id.absurd()
    }
}
