//! The epilogue of a kernel: applies the user's closure to each sum, and stores the result.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use sycl_device_lib::kernel::Exclusive;

use super::aligned;
use super::operand::{Layout, Matrices};
use super::tables::Tables;
use crate::runtime::AccessMode;
use crate::{Element, Extent, Handler, Specialised, unroll};

/// What becomes of a product's sums.
pub trait Epilogue<S> {
    /// The type of the output's elements.
    type Element: Element;

    /// Declares the output, of which the command must store every element, and the closure's tables.
    fn bind(
        &self,
        h: &Handler<'_>,
    ) -> Store<Self::Element, impl Finish<S, Self::Element> + use<Self, S>>;
}

/// Makes the element at `[batch, row, column]` of its sum.
pub trait Finish<S, U>: Fn([usize; 3], S) -> U + Copy + Send + Sync + 'static {}

impl<S, U, F: Fn([usize; 3], S) -> U + Copy + Send + Sync + 'static> Finish<S, U> for F {}

/// The epilogue of a closure that takes ids of the type `E`.
pub(super) struct Fused<U, E, W, F> {
    output: Matrices<U>,
    tables: W,
    finish: F,
    id: PhantomData<E>,
}

impl<U, E, W, F> Fused<U, E, W, F> {
    pub(super) fn new(output: Matrices<U>, tables: W, finish: F) -> Self {
        Self { output, tables, finish, id: PhantomData }
    }
}

impl<S, U: Element, E: Extent, W: Tables, F> Epilogue<S> for Fused<U, E, W, F>
where
    F: for<'r> Fn(E, S, W::Reads<'r>) -> U + Copy + Send + Sync + 'static,
{
    type Element = U;

    fn bind(&self, h: &Handler<'_>) -> Store<U, impl Finish<S, U> + use<S, U, E, W, F>> {
        let (tables, finish) = (self.tables.bind(h), self.finish);
        let finish = move |[batch, row, column]: [usize; 3], sum| {
            finish(E::from_axes([column, row, batch]), sum, W::lend(tables))
        };
        Store { target: Target::bind(h, &self.output), finish }
    }
}

// A closure in a public function would have a type, and so kernels, for each type of its arguments.

pub(super) fn unchanged<S>(_: [usize; 3], sum: S, (): ()) -> S {
    sum
}

pub(super) fn without_tables<E, S, U, F: Fn(E, S) -> U + Copy>(
    finish: F,
) -> impl Fn(E, S, ()) -> U + Copy {
    move |id, sum, ()| finish(id, sum)
}

/// An [`Epilogue`] in its command's kernel.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "only the crate can name it")]
pub struct Store<U, F> {
    pub(super) target: Target<U>,
    pub(super) finish: F,
}

impl<U: Element, F> Store<U, F> {
    /// Stores the elements of `N` neighbouring columns, from the column `N * chunk`, in wide accesses if the
    /// output allows. It leaves out those beyond the output's extent.
    ///
    /// The kernel gets `N + 1` copies of the closure for each call, so make that in a loop if it can be.
    ///
    /// # Safety
    /// The command stores them only here.
    #[inline]
    pub(super) unsafe fn set_chunk<S: Copy, const N: usize>(
        &self,
        [batch, row, chunk]: [usize; 3],
        mut sums: [S; N],
    ) where
        F: Finish<S, U>,
    {
        // The guard bounds the closure's indices by these very tests.
        let (Self { target, finish }, [batches, rows, columns]) = (self, self.target.layout.extent);
        if batch >= batches || row >= rows {
            return;
        }
        if target.has_chunks::<N>() && chunk < columns / N {
            let mut values = [MaybeUninit::uninit(); N];
            unroll(N, |index| {
                values[index] =
                    MaybeUninit::new(finish([batch, row, N * chunk + index], sums[index]))
            });
            // SAFETY: the chunk is in bounds, and the caller's promise.
            return unsafe {
                aligned::store(target.chunk::<N>([batch, row, chunk]).cast(), values)
            };
        }
        for column in (0..N).map(|index| N * chunk + index) {
            if column >= columns {
                return;
            }
            let id = [batch, row, column];
            // SAFETY: likewise.
            unsafe { target.element(target.layout.offset_of(id)).write(finish(id, sums[0])) };
            // Constant indices keep the array in registers.
            unroll(N - 1, |index| sums[index] = sums[index + 1]);
        }
    }
}

/// Matrices that a kernel writes.
#[derive(Clone, Copy)]
pub(super) struct Target<U> {
    elements: Exclusive<U>,
    pub(super) layout: Layout,
    /// See [`Layout::row_alignment`].
    alignment: Specialised<u32>,
}

impl<U: Element> Target<U> {
    pub(super) fn bind(h: &Handler<'_>, matrices: &Matrices<U>) -> Self {
        let (address, layout) = (h.bind(matrices, AccessMode::Replace), Layout::of(matrices));
        let alignment = Specialised::new(layout.row_alignment::<U>(address) as u32);
        // SAFETY: the command runs only if nothing else in it overlaps the view, whose elements alone are used.
        Self { elements: unsafe { Exclusive::new(address) }, layout, alignment }
    }

    /// Whether a row's elements are adjacent, and aligned so that a chunk of `N` moves in its widest pieces.
    #[inline]
    pub(super) fn has_chunks<const N: usize>(&self) -> bool {
        self.alignment.get() as usize >= aligned::piece::<[U; N]>()
    }

    /// # Safety
    /// `offset` is that of an element.
    #[inline]
    pub(super) unsafe fn element(&self, offset: usize) -> *mut U {
        // SAFETY: the caller's promise. In a dense layout a position is an offset, whatever the extent.
        unsafe { self.elements.element_at(usize::MAX, offset) }
    }

    /// The `N` elements from the column `N * chunk`.
    ///
    /// # Safety
    /// It [has chunks](Self::has_chunks), and this one is in bounds.
    #[inline]
    pub(super) unsafe fn chunk<const N: usize>(
        &self,
        [batch, row, chunk]: [usize; 3],
    ) -> *mut [U; N] {
        // SAFETY: the caller's promise.
        unsafe { self.element(self.layout.offset_of([batch, row, 0])).cast::<[U; N]>().add(chunk) }
    }
}
