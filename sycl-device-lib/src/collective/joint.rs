//! Joint algorithms: the items of a work-group or a sub-group share out a range of indices.
//!
//! Neighbouring items take neighbouring indices, so their accesses coalesce. Elements are read and written
//! by closures, since memory that items share gives no slices.

use core::ops::Range;

use super::{SubGroup, WorkGroup};
use crate::{Element, Extent};

/// Implements the algorithms for a type that has the collectives and the method `place`.
macro_rules! joint_algorithms {
    ([$($generics:tt)*] $group:ty) => {
        /// The joint algorithms. Every item must give the same `range`, or the launch is a `KernelPanic`.
        /// One item visits each index, so call [`barrier`](Self::barrier) first if others wrote what it reads.
        impl<$($generics)*> $group {
            /// Gives every item the combination of `term(i)` for each `i` of `range`.
            ///
            /// `op` should be associative and commutative. `identity` must change nothing that it is combined
            /// with, as it is used many times.
            #[inline]
            #[track_caller]
            #[must_use]
            pub fn joint_reduce<T: Element>(
                &self,
                range: Range<usize>,
                identity: T,
                mut term: impl FnMut(usize) -> T,
                op: impl Fn(T, T) -> T + Copy + Sync,
            ) -> T {
                let ((start, len), (mut offset, size)) = (self.agree_on(range), self.place());
                let mut total = identity;
                while offset < len {
                    total = op(total, term(start.wrapping_add(offset)));
                    offset = offset.wrapping_add(size);
                }
                self.reduce(total, op)
            }

            /// Calls `store(i, sum)` for each `i` of `range`, with the combination of the terms up to and with
            /// `term(i)`, in their order. Gives every item the combination of all.
            ///
            /// `op` should be associative, and `identity` must change nothing that it is combined with.
            /// `store` may overwrite what `term` reads for the same index. Afterwards every item sees all that
            /// `store` wrote.
            #[inline]
            #[track_caller]
            pub fn joint_inclusive_scan<T: Element>(
                &self,
                range: Range<usize>,
                identity: T,
                term: impl FnMut(usize) -> T,
                op: impl Fn(T, T) -> T + Copy + Sync,
                store: impl FnMut(usize, T),
            ) -> T {
                self.joint_scan::<true, T>(range, identity, term, op, store)
            }

            /// As [`joint_inclusive_scan`](Self::joint_inclusive_scan), but stores the combination of the
            /// terms before `term(i)`, which for the first is `identity`.
            #[inline]
            #[track_caller]
            pub fn joint_exclusive_scan<T: Element>(
                &self,
                range: Range<usize>,
                identity: T,
                term: impl FnMut(usize) -> T,
                op: impl Fn(T, T) -> T + Copy + Sync,
                store: impl FnMut(usize, T),
            ) -> T {
                self.joint_scan::<false, T>(range, identity, term, op, store)
            }

            /// Whether `test(i)` is true for any `i` of `range`. Once it is, some indices may be skipped.
            #[inline]
            #[track_caller]
            #[must_use]
            pub fn joint_any(&self, range: Range<usize>, mut test: impl FnMut(usize) -> bool) -> bool {
                let ((start, len), (mut offset, size)) = (self.agree_on(range), self.place());
                while offset < len && !test(start.wrapping_add(offset)) {
                    offset = offset.wrapping_add(size);
                }
                self.any(offset < len)
            }

            /// Whether `test(i)` is true for every `i` of `range`. Once it is not, some may be skipped.
            #[inline]
            #[track_caller]
            #[must_use]
            pub fn joint_all(&self, range: Range<usize>, mut test: impl FnMut(usize) -> bool) -> bool {
                !self.joint_any(range, |i| !test(i))
            }

            /// Whether `test(i)` is false for every `i` of `range`. Once it is not, some may be skipped.
            #[inline]
            #[track_caller]
            #[must_use]
            pub fn joint_none(&self, range: Range<usize>, test: impl FnMut(usize) -> bool) -> bool {
                !self.joint_any(range, test)
            }

            /// Scans one term for each item at a time, and carries the total on to the next.
            #[inline]
            #[track_caller]
            fn joint_scan<const INCLUSIVE: bool, T: Element>(
                &self,
                range: Range<usize>,
                identity: T,
                mut term: impl FnMut(usize) -> T,
                op: impl Fn(T, T) -> T + Copy + Sync,
                mut store: impl FnMut(usize, T),
            ) -> T {
                let ((start, len), (position, size)) = (self.agree_on(range), self.place());
                let (mut total, mut done) = (identity, 0);
                while done < len {
                    let offset = done.wrapping_add(position);
                    let index = start.wrapping_add(offset);
                    let value = if offset < len { term(index) } else { identity };
                    let (stored, with_own) = if INCLUSIVE {
                        let sum = op(total, self.inclusive_scan(value, op));
                        (sum, sum)
                    } else {
                        let sum = op(total, self.exclusive_scan(value, identity, op));
                        (sum, op(sum, value))
                    };
                    if offset < len {
                        store(index, stored);
                    }
                    total = self.broadcast(with_own, size.wrapping_sub(1));
                    done = done.wrapping_add(size);
                }
                self.barrier();
                total
            }

            /// The start and length of `range`. They come from a broadcast, so that the compiler knows them to
            /// be uniform.
            #[inline]
            #[track_caller]
            fn agree_on(&self, range: Range<usize>) -> (usize, usize) {
                let [start, end] = self.broadcast([range.start, range.end], 0usize);
                if start != range.start || end != range.end {
                    different_ranges(start, end, range.start, range.end);
                }
                (start, end.saturating_sub(start))
            }
        }
    };
}

joint_algorithms!([] SubGroup<'_>);
joint_algorithms!([E: Extent] WorkGroup<'_, E>);

impl SubGroup<'_> {
    /// The item's position, and the number of items.
    #[inline]
    fn place(&self) -> (usize, usize) {
        (self.lane(), self.size())
    }
}

impl<E: Extent> WorkGroup<'_, E> {
    /// The item's position, and the number of items.
    #[inline]
    fn place(&self) -> (usize, usize) {
        (self.0.local_linear_id(), self.0.local_range.id_count())
    }
}

#[cold]
#[track_caller]
fn different_ranges(start: usize, end: usize, other_start: usize, other_end: usize) -> ! {
    panic!(
        "work-items of one joint algorithm give different ranges: {start}..{end} and \
         {other_start}..{other_end}"
    )
}
