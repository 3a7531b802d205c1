//! The types that buffers and work-group memory hold.

use bytemuck::Pod;

/// A type that a buffer can hold: any `Copy + Send + Sync + 'static` type, with no derive.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of a buffer",
    note = "elements are copied between devices, so they must be `Copy + Send + Sync + 'static`, \
            which generic code writes as `T: sycl::Element`"
)]
pub trait Element: Copy + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync + 'static> Element for T {}

/// An [`Element`] that any work-item may write: one that is [`Pod`], so that a race between items
/// can give a wrong number but never an invalid value.
///
/// `sycl` exports `bytemuck` and its derives. In a crate that does not depend on `bytemuck` itself, put
/// `#[bytemuck(crate = "sycl::bytemuck")]` after `#[derive(Clone, Copy, Pod, Zeroable)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `Pod`, so work-items cannot share writable memory of it",
    label = "a race could leave an invalid `{Self}`",
    note = "derive `bytemuck::Pod` for it, or use `parallel_for_each` or `parallel_map`, \
            where each item owns its element and any type will do",
    note = "the derive needs `#[repr(C)]`, and `#[bytemuck(crate = \"sycl::bytemuck\")]` unless \
            your crate depends on `bytemuck`"
)]
pub trait PodElement: Element + Pod {}

#[diagnostic::do_not_recommend]
impl<T: Pod + Send + Sync> PodElement for T {}
