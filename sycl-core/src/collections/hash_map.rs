//! `HashMap`: the host's handle to a hash map, and the operations on all of one.

mod aggregate;
mod bulk;
mod chains;
mod read;
mod slots;
mod write;

use std::fmt;
use std::hash::{BuildHasher, RandomState};

pub use self::read::MapRead;
use self::slots::{Shape, word};
pub use self::write::MapWrite;
use crate::algorithms::Input;
use crate::error::error;
use crate::runtime::InitialContents;
use crate::{
    AsView, Atomic, AtomicElement, Buffer, CopyToDevice, Element, Handler, PodElement, Queue,
    Result,
};

/// A hash map of fixed capacity, in which the work-items of any kernel insert, find and update at once.
///
/// ```
/// use sycl::collections::HashMap;
/// use sycl::prelude::*;
///
/// let queue = Queue::new()?;
/// let sales = Buffer::from_slice(&[(7u32, 2.5f32), (3, 1.0), (7, 4.0)]);
/// let mut totals = HashMap::<u32, f32>::with_capacity(100);
/// queue.iter(&sales).with(&mut totals).for_each(|((shop, price), totals)| {
///     totals.entry(shop).fetch_add(price, Ordering::Relaxed);
/// })?;
/// let best = queue.iter(&totals).max_by(|a, b| a.1.total_cmp(&b.1))?;
/// assert_eq!((totals.len(&queue)?, best), (2, Some((7, 6.5))));
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// A kernel gets a [`MapRead`] from [`Handler::read_map`] or `.with(&map)`, and a [`MapWrite`] from
/// [`Handler::write_map`] or `.with(&mut map)`. `queue.iter(&map)` gives the pairs of key and value, in an order
/// that differs between maps and changes only when keys are added.
///
/// Keys and values are any `Pod` types. Two keys are equal if their bytes are, and no key is reserved. A key
/// leaves the map only by [`clear`](Self::clear).
///
/// The runtime treats a map as it does a [`Buffer`]: it orders the commands that use it, and moves it to their
/// devices. After a command that could write it fails, each use gives that error until the map is cleared.
///
/// A map has two slots for each key of its capacity. A slot has a key and a value, each rounded up to 4 bytes and
/// aligned. A [wide value](MapWrite::insert) takes 4 more bytes.
pub struct HashMap<K, V> {
    words: Buffer<u32>,
    shape: Shape<K, V>,
    capacity: usize,
    /// The value in a free slot. It is zero unless `V` has atomics.
    default: V,
}

impl<K: PodElement, V: PodElement> HashMap<K, V> {
    /// An empty map that holds at least `capacity` keys. It takes more, ever more slowly, until a launch fails
    /// because it is full. That happens before there are much more than twice as many.
    ///
    /// If `capacity` is more than a billion, each use of the map is `OutOfMemory`.
    pub fn with_capacity(capacity: usize) -> Self {
        Self::new(capacity, V::zeroed())
    }

    /// As [`with_capacity`](Self::with_capacity), but [`MapWrite::entry`] gives a new key the value `default` and
    /// not zero.
    pub fn with_capacity_and_default(capacity: usize, default: V) -> Self
    where
        V: AtomicElement,
    {
        Self::new(capacity, default)
    }

    fn new(capacity: usize, default: V) -> Self {
        // With one hash function for all maps, a part of one's keys in their order would crowd a part of another.
        let seed = RandomState::new().hash_one(()) as u32;
        let most = Shape::<K, V>::MAX_CAPACITY;
        let shape = Shape::new(capacity.min(most), seed);
        let words = if capacity <= most {
            let pattern = bytemuck::cast_slice(&Self::free_slot(default)).into();
            Buffer::new(shape.words(), InitialContents::Pattern(pattern))
        } else {
            Buffer::invalid(error!(
                OutOfMemory,
                "a hash map has a capacity of at most {most} keys, but is asked for {capacity}"
            ))
        };
        Self { words, shape, capacity, default }
    }

    fn free_slot(default: V) -> Vec<u32> {
        let of_default = |index: usize| index.checked_sub(Shape::<K, V>::VALUE);
        let word = |index| match of_default(index) {
            Some(index) if Shape::<K, V>::IS_NARROW => word(default, index),
            _ => 0,
        };
        (0..Shape::<K, V>::SLOT).map(word).collect()
    }

    /// Another handle to the same map, as [`Buffer::share`] gives.
    #[must_use]
    pub fn share(&self) -> Self {
        Self { words: self.words.share(), ..*self }
    }

    /// The number of keys that it was made for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The number of keys. This reads all the slots, and waits. `queue.iter(&map).count_into(..)` does not wait.
    ///
    /// # Errors
    /// If a command that could write the map failed.
    pub fn len(&self, queue: &Queue) -> Result<usize> {
        queue.iter(self).count()
    }

    /// Whether there are no keys, which it finds out as [`len`](Self::len) does.
    ///
    /// # Errors
    /// As for `len`.
    pub fn is_empty(&self, queue: &Queue) -> Result<bool> {
        Ok(self.len(queue)? == 0)
    }

    /// Removes all keys, and forgets any failure. This does not wait.
    ///
    /// # Errors
    /// As for [`Queue::submit`].
    pub fn clear(&self, queue: &Queue) -> Result<()> {
        queue.submit(|h| h.fill_with_pattern(&self.words, &Self::free_slot(self.default))).map(drop)
    }

    /// Inserts `pairs`, such as `(&keys, &values)`. A key that the map has gets the new value, and one that comes
    /// several times gets any of its values. This does not wait, and takes no temporary memory.
    ///
    /// # Errors
    /// `InvalidAccess` if `pairs` is a chain that uses this map. A full map fails the launch.
    pub fn extend(&self, queue: &Queue, pairs: impl Input<(K, V)>) -> Result<()> {
        bulk::extend(queue, self.share(), queue.iter(pairs))
    }

    /// Groups `pairs` by key: `update` is given a key's [`entry`](MapWrite::entry), and combines a value into it.
    /// This does not wait, and takes no temporary memory.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let totals = sycl::collections::HashMap::<u64, f32>::with_capacity(2);
    /// let (shops, prices) = ([7, 3, 7], [2.5, 1.0, 4.0]);
    /// totals.aggregate(&queue, (&shops, &prices), |total, price| total.fetch_add(price, Ordering::Relaxed))?;
    /// assert_eq!(queue.iter(&totals).find(|&(shop, _)| shop == 7)?, Some((7, 6.5)));
    /// # sycl::Result::<()>::Ok(())
    /// ```
    ///
    /// The operation must be associative and commutative, as `fetch_add`, `fetch_min` and `fetch_or` are, and as
    /// one that is given to [`Atomic::update`] may be. A CPU combines many of a key's values with each other
    /// first, and is then much faster than with `entry`. So to count pairs, add values that are 1. The result of
    /// `update` is ignored.
    ///
    /// # Errors
    /// As for [`extend`](Self::extend).
    pub fn aggregate<R>(
        &self,
        queue: &Queue,
        pairs: impl Input<(K, V)>,
        update: impl Fn(Atomic<'_, V>, V) -> R + CopyToDevice + Send + Sync + 'static,
    ) -> Result<()>
    where
        V: AtomicElement,
    {
        aggregate::aggregate(queue, self.share(), queue.iter(pairs), move |cell, value| {
            update(cell, value);
        })
    }

    /// Sets `output[i]` to `f` of the value of `keys[i]`, or of `None`. The rest of `output` stays as it is. This
    /// does not wait. If `output` has gaps or overlaps `keys`, it takes a temporary buffer of its size.
    ///
    /// ```
    /// # use sycl::prelude::*;
    /// # let queue = Queue::new()?;
    /// let (map, prices) = (sycl::collections::HashMap::with_capacity(2), Buffer::zeroed(3));
    /// map.extend(&queue, (&[10u64, 20], &[0.5f32, 1.5]))?;
    /// map.get_each(&queue, &[20, 30, 10], &prices, |price| price.unwrap_or(-1.0))?;
    /// assert_eq!(prices.to_vec()?, [1.5, -1.0, 0.5]);
    /// # sycl::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// `InvalidAccess` if `output` is too short, or a failed launch if only the device knows the number of keys.
    pub fn get_each<U: Element>(
        &self,
        queue: &Queue,
        keys: impl Input<K>,
        output: &impl AsView<Element = U>,
        f: impl Fn(Option<V>) -> U + CopyToDevice + Send + Sync + 'static,
    ) -> Result<()> {
        bulk::get_each(queue, self, queue.iter(keys), output, f)
    }
}

impl<'h> Handler<'h> {
    /// Lets the kernel find keys in `map`, as [`read`](Self::read) lets it read a buffer.
    pub fn read_map<K: PodElement, V: PodElement>(&self, map: &HashMap<K, V>) -> MapRead<'h, K, V> {
        // SAFETY: these are the words of that shape.
        unsafe { MapRead::new(self.read(&map.words), map.shape) }
    }

    /// Lets the kernel insert, find and update in `map`, as [`write`](Self::write) lets it write a buffer.
    pub fn write_map<K: PodElement, V: PodElement>(
        &self,
        map: &HashMap<K, V>,
    ) -> MapWrite<'h, K, V> {
        // SAFETY: these are the words of that shape.
        unsafe { MapWrite::new(self.write(&map.words), map.shape) }
    }
}

impl<K, V> fmt::Debug for HashMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HashMap").field("capacity", &self.capacity).finish_non_exhaustive()
    }
}
