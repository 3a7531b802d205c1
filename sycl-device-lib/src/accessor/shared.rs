//! The methods that `Write`, `Local` and the local arrays have in common: `get`, `set`, `atomic` and
//! the rest.

/// No type has this trait: it exists for the message that `memory[id]` gives.
#[diagnostic::on_unimplemented(
    message = "memory that work-items share and write cannot be indexed with `[]`",
    label = "another item could change the element behind the reference",
    note = "use `get(id)`, `set(id, value)` or `update(id, |x| ...)`"
)]
pub trait UseGetOrSet {
    /// Can never be called, since no value has this trait.
    fn absurd<T>(self) -> T;
}

/// Implements those methods for a type that has the element type `T` and the methods `base`, `extent`
/// and `direct_element`. On the host, the last gives an element that can be accessed inline.
macro_rules! shared_memory {
    ([$($generics:tt)*] $memory:ty, id: $id:ty, atomic: $life:lifetime) => {
        shared_memory!([$($generics)*] $memory, id: $id, atomic: $life, layout: |_memory| $crate::Dense);
    };
    (
        [$($generics:tt)*] $memory:ty, id: $id:ty, atomic: $life:lifetime,
        layout: |$this:ident| $layout:expr
    ) => {
        impl<$($generics)*> $memory {
            /// The number of elements.
            #[inline]
            pub fn len(&self) -> usize {
                $crate::Axes::id_count(self.extent())
            }

            /// Whether there are no elements.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// A copy of the element at `id`. So `get(id).x += 1.0` would change only that copy, and
            /// `cargo sycl` refuses it: use [`update`](Self::update).
            ///
            /// # Panics
            /// If `id` is out of bounds, as do `set`, `update` and `atomic`.
            #[inline]
            #[track_caller]
            #[must_use]
            pub fn get(&self, id: $id) -> T {
                if !sycl_abi::on_device() {
                    return match self.direct_element(id) {
                        // SAFETY: it is an element, and this type gives no references to those.
                        Some(element) => unsafe { $crate::accessor::memory::load_pieces(element) },
                        None => self.get_indirect(id),
                    };
                }
                $crate::Axes::check_id(self.extent(), id);
                // SAFETY: `id` was just checked.
                unsafe { self.get_unchecked(id) }
            }

            /// Replaces the element at `id`.
            #[inline]
            #[track_caller]
            pub fn set(&self, id: $id, value: T) {
                if !sycl_abi::on_device() {
                    return match self.direct_element(id) {
                        // SAFETY: it is an element, and this type gives no references to those.
                        Some(element) => unsafe {
                            $crate::accessor::memory::store_pieces(element, value)
                        },
                        None => self.set_indirect(id, value),
                    };
                }
                $crate::Axes::check_id(self.extent(), id);
                // SAFETY: `id` was just checked.
                unsafe { self.set_unchecked(id, value) }
            }

            /// Copies the element at `id` in, lets `change` work on it, and copies it out. This is
            /// not atomic.
            #[inline]
            #[track_caller]
            pub fn update<U>(&self, id: $id, change: impl FnOnce(&mut T) -> U) -> U {
                let mut value = self.get(id);
                let result = change(&mut value);
                // SAFETY: `get` checked `id`.
                unsafe { self.set_unchecked(id, value) };
                result
            }

            /// The element at `id`, for atomic operations.
            #[inline]
            #[track_caller]
            pub fn atomic(&self, id: $id) -> $crate::Atomic<$life, T>
            where
                T: $crate::AtomicElement,
            {
                if !sycl_abi::on_device()
                    && let Some(element) = self.direct_element(id)
                {
                    // SAFETY: it is an element, which lasts as below.
                    return unsafe { $crate::Atomic::new(element) };
                }
                $crate::Axes::check_id(self.extent(), id);
                // SAFETY: `id` was just checked, and the memory lasts as long as the kernel or the
                // borrow that can hold the result.
                unsafe { $crate::Atomic::new(self.element(id)) }
            }

            /// [`get`](Self::get) without the bounds check.
            ///
            /// # Safety
            /// `id` is in bounds.
            #[inline]
            #[track_caller]
            pub unsafe fn get_unchecked(&self, id: $id) -> T {
                if !sycl_abi::on_device() {
                    return self.get(id);
                }
                // SAFETY: `id` is in bounds, and this type gives no references to its elements.
                unsafe { $crate::accessor::memory::load(self.element(id)) }
            }

            /// [`set`](Self::set) without the bounds check.
            ///
            /// # Safety
            /// `id` is in bounds.
            #[inline]
            #[track_caller]
            pub unsafe fn set_unchecked(&self, id: $id, value: T) {
                if !sycl_abi::on_device() {
                    return self.set(id, value);
                }
                // SAFETY: `id` is in bounds, and this type gives no references to its elements.
                unsafe { $crate::accessor::memory::store(self.element(id), value) }
            }

            #[cold]
            #[inline(never)]
            #[track_caller]
            fn get_indirect(&self, id: $id) -> T {
                $crate::Axes::check_id(self.extent(), id);
                // SAFETY: `id` was just checked, and this type gives no references to its elements.
                unsafe { $crate::accessor::memory::load(self.element(id)) }
            }

            #[cold]
            #[inline(never)]
            #[track_caller]
            fn set_indirect(&self, id: $id, value: T) {
                $crate::Axes::check_id(self.extent(), id);
                // SAFETY: `id` was just checked, and this type gives no references to its elements.
                unsafe { $crate::accessor::memory::store(self.element(id), value) }
            }

            /// # Safety
            /// `id` is in bounds.
            #[inline]
            #[track_caller]
            unsafe fn element(&self, id: $id) -> *mut T {
                let $this = self;
                // SAFETY: the memory holds an element for each id of the extent.
                unsafe { self.base().add($crate::Offsets::offset_of($layout, self.extent(), id)) }
            }
        }

        #[doc(hidden)]
        impl<$($generics)*, I: $crate::accessor::shared::UseGetOrSet> core::ops::Index<I> for $memory {
            type Output = T;

            fn index(&self, id: I) -> &T {
                id.absurd()
            }
        }

        #[doc(hidden)]
        impl<$($generics)*, I: $crate::accessor::shared::UseGetOrSet> core::ops::IndexMut<I> for $memory {
            fn index_mut(&mut self, id: I) -> &mut T {
                id.absurd()
            }
        }

        impl<$($generics)*> core::fmt::Debug for $memory {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let name = stringify!($memory).split('<').next().unwrap_or_default();
                f.debug_struct(name).field("extent", &self.extent()).finish_non_exhaustive()
            }
        }
    };
}

pub(crate) use shared_memory;
