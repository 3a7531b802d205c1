//! The algorithms on groups of consecutive items whose keys are equal.
//!
//! Each pair of neighbouring keys is compared once, so the groups are well defined whatever the comparison does.

mod runs;
mod tiles;

use super::operand::{self, Input, Old, check_apart};
use crate::iter::chain::Length;
use crate::iter::in_place::Aliased;
use crate::iter::kernels::tiles::{MAX_TILED_BYTES, slots_for};
use crate::iter::kernels::visit::bytes_of;
use crate::iter::kernels::{self, Monoid, Op, Scan};
use crate::iter::output::Slots;
use crate::iter::stage::{Stage, has_inner_loops};
use crate::iter::{Chain, Output};
use crate::tiling::partition::{MAX_COUNTABLE, takes_tiles};
use crate::{AsView, Aspect, CopyToDevice, Device, Element, Handler, Queue, Result};

/// Combines the `values` of each group of consecutive equal `keys`. The groups' first keys go to the start of
/// `out_keys`, their totals to that of `out_values`, and their number to the first element of `count`.
///
/// `op` should be associative. It need not be commutative: the earlier values are on its left. On a GPU the
/// grouping may differ from run to run, and with it the last bits of floats. The rest of each output stays as it is.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (days, sales) = (Buffer::from_slice(&[1, 1, 2, 5, 5]), Buffer::from_slice(&[3, 4, 1, 2, 6]));
/// let count = Buffer::zeroed(1);
/// sycl::algorithms::reduce_by_key(&queue, &days, &sales, &days, &sales, &count, |a, b| a + b)?;
/// let totals = queue.iter((days.up_to(&count), sales.up_to(&count))).to_vec()?;
/// assert_eq!(totals, [(1, 7), (2, 1), (5, 8)]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// It works in place. Its temporary memory is that of [`filter`](super::filter), for a key and a value.
///
/// # Errors
/// `InvalidAccess` if the inputs' lengths differ, or if `count` is empty. The launch fails if an output is too short.
pub fn reduce_by_key<K: Element + PartialEq, V: Element>(
    queue: &Queue,
    keys: impl Input<K>,
    values: impl Input<V>,
    out_keys: &impl AsView<Element = K>,
    out_values: &impl AsView<Element = V>,
    count: &impl AsView<Element = usize>,
    op: impl Fn(V, V) -> V + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    const NAME: &str = "reduce_by_key";
    check_apart(NAME, out_keys, out_values)?;
    check_apart(NAME, out_keys, count)?;
    check_apart(NAME, out_values, count)?;
    queue.iter(keys).zip(values).consume(|queue, chain, length| {
        operand::first_output(queue, chain, count, "the count", |chain, count| {
            // SAFETY: the kernel works in place, for either output.
            unsafe {
                operand::output_in_place(queue, chain, out_keys, Old::Kept, |chain, keys| {
                    operand::output_in_place(
                        queue,
                        chain,
                        out_values,
                        Old::Kept,
                        |chain, values| {
                            let outputs = Outputs { keys, values, count };
                            outputs.reduce(queue, NAME, (chain, length), K::eq, op)
                        },
                    )
                })
            }
        })
    })
}

/// Copies the first of each group of consecutive equal items of `input` to the start of `output`, as `Vec::dedup`
/// keeps them, and leaves their number in the first element of `count`. The rest of `output` stays as it is.
///
/// It works in place. Its temporary memory is that of [`filter`](super::filter).
///
/// # Errors
/// `InvalidAccess` if `count` is empty. The launch fails if `output` is too short.
pub fn unique<T: Element + PartialEq>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
) -> Result<()> {
    firsts(queue, "unique", input, output, count, T::eq)
}

/// As [`unique`], where an item is dropped if `same` is true of the one just before it and of it, in that order.
///
/// # Errors
/// As for [`unique`].
pub fn unique_by<T: Element>(
    queue: &Queue,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
    same: impl Fn(&T, &T) -> bool + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    firsts(queue, "unique_by", input, output, count, same)
}

fn firsts<T: Element>(
    queue: &Queue,
    algorithm: &'static str,
    input: impl Input<T>,
    output: &impl AsView<Element = T>,
    count: &impl AsView<Element = usize>,
    same: impl Same<T>,
) -> Result<()> {
    check_apart(algorithm, output, count)?;
    queue.iter(input).indexed().keys_alone().consume(|queue, chain, length| {
        operand::first_output(queue, chain, count, "the count", |chain, count| {
            // SAFETY: the kernel works in place.
            unsafe {
                operand::output_in_place(queue, chain, output, Old::Kept, |chain, keys| {
                    let outputs = Outputs { keys, values: &Output::new(length.most), count };
                    outputs.reduce(queue, algorithm, (chain, length), same, nothing)
                })
            }
        })
    })
}

fn nothing((): (), (): ()) {}

/// As [`inclusive_scan`](super::inclusive_scan), of each group of `values` whose consecutive `keys` are equal.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let sums = Buffer::zeroed(5);
/// sycl::algorithms::inclusive_scan_by_key(&queue, b"aabcc", &[3, 4, 1, 2, 6], &sums, 0, |a, b| a + b)?;
/// assert_eq!(sums.to_vec()?, [3, 7, 1, 2, 8]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// It works in place. Its temporary memory is a few keys and values for each tile or run.
///
/// # Errors
/// `InvalidAccess` if the lengths differ. The launch fails if a length on the device is more than the output's.
pub fn inclusive_scan_by_key<K: Element + PartialEq, V: Element>(
    queue: &Queue,
    keys: impl Input<K>,
    values: impl Input<V>,
    output: &impl AsView<Element = V>,
    identity: V,
    op: impl Fn(V, V) -> V + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let scan = Monoid::new(identity, op).inclusive();
    scan_by_key(queue, "inclusive_scan_by_key", keys, values, output, scan)
}

/// As [`inclusive_scan_by_key`], but of the values before each place. The first of each group is `identity`.
///
/// # Errors
/// As for [`inclusive_scan_by_key`].
pub fn exclusive_scan_by_key<K: Element + PartialEq, V: Element>(
    queue: &Queue,
    keys: impl Input<K>,
    values: impl Input<V>,
    output: &impl AsView<Element = V>,
    identity: V,
    op: impl Fn(V, V) -> V + CopyToDevice + Send + Sync + 'static,
) -> Result<()> {
    let scan = Monoid::new(identity, op).exclusive();
    scan_by_key(queue, "exclusive_scan_by_key", keys, values, output, scan)
}

fn scan_by_key<K: Element + PartialEq, V: Element>(
    queue: &Queue,
    algorithm: &'static str,
    keys: impl Input<K>,
    values: impl Input<V>,
    output: &impl AsView<Element = V>,
    scan: impl Scan<V>,
) -> Result<()> {
    queue.iter(keys).zip(values).consume(|queue, chain, length| {
        // SAFETY: the kernel works in place.
        unsafe {
            operand::output_for_each(
                queue,
                algorithm,
                (chain, length),
                output,
                |chain, output, count| {
                    let submit = queue.submit_chain(Some(algorithm), |h| {
                        let stage = Aliased(chain.bind(queue, &h)?);
                        let count = count.map_or(Slots::NONE, |count| count.bind(&h));
                        let kernel =
                            ScanByKey { same: K::eq, scan, output: output.bind(&h), count };
                        kernel
                            .launch(&h, queue.device(), stage, output.is_in_place())
                            .map(|()| h.done())
                    });
                    submit.map(drop)
                },
            )
        }
    })
}

/// What a kernel can call to compare two keys.
trait Same<K>: Fn(&K, &K) -> bool + Copy + Send + Sync + 'static {}

impl<K, F: Fn(&K, &K) -> bool + Copy + Send + Sync + 'static> Same<K> for F {}

/// A stage with a key and a value at each position.
trait Pairs<K, V>: for<'a> Stage<Item<'a> = (K, V)> {}

impl<K, V, S: for<'a> Stage<Item<'a> = (K, V)>> Pairs<K, V> for S {}

/// How many slots a work-item has on tiles, or zero if the items do not suit them.
const fn slots<S: Stage, K, V>() -> usize {
    let bytes = bytes_of::<S, (K, V)>();
    match slots_for(bytes, 32) {
        _ if bytes > MAX_TILED_BYTES || has_inner_loops::<S>() => 0,
        slots @ ..16 => slots,
        _ => 16,
    }
}

/// Whether to use tiles, each of which waits for the last key of the one before.
fn waits_for_keys(device: &Device, len: usize, local_bytes: usize) -> Result<bool> {
    Ok(takes_tiles(device, local_bytes)?
        && device.has(Aspect::ForwardProgress)
        && len <= MAX_COUNTABLE)
}

/// The arguments of a scan by key, apart from its chain.
#[derive(Clone, Copy)]
struct ScanByKey<V, E, F> {
    same: E,
    scan: F,
    output: Slots<V>,
    /// Gets the chain's length.
    count: Slots<usize>,
}

impl<V: Element, E, F: Scan<V>> ScanByKey<V, E, F> {
    fn launch<K: Element, S: Pairs<K, V>>(
        self,
        h: &Handler<'_>,
        device: &Device,
        stage: S,
        is_in_place: bool,
    ) -> Result<()>
    where
        E: Same<K>,
    {
        if const { slots::<S, K, V>() > 0 }
            && waits_for_keys(device, self.output.len(), tiles::local_bytes::<K, V>())?
        {
            match const { slots::<S, K, V>() } {
                16 => tiles::scan::<_, _, 16>(h.another(), stage, self, is_in_place),
                8 => tiles::scan::<_, _, 8>(h.another(), stage, self, is_in_place),
                _ => tiles::scan::<_, _, 4>(h.another(), stage, self, is_in_place),
            }
        } else {
            runs::scan(h, device, stage, self)?;
        }
        Ok(())
    }
}

/// The outputs of a reduction by key.
struct Outputs<'a, K, V> {
    keys: &'a Output<K>,
    values: &'a Output<V>,
    count: &'a Output<usize>,
}

/// The arguments of a reduction by key, apart from its chain. It stores what fits.
#[derive(Clone, Copy)]
struct ReduceByKey<K, V, E, F> {
    same: E,
    op: F,
    keys: Slots<K>,
    values: Slots<V>,
    count: Slots<usize>,
}

impl<K: Element, V: Element> Outputs<'_, K, V> {
    fn reduce<C: for<'a> Chain<Item<'a> = (K, V)>>(
        self,
        queue: &Queue,
        algorithm: &'static str,
        (chain, Length { most, .. }): (&mut C, Length),
        same: impl Same<K>,
        op: impl Op<V>,
    ) -> Result<()> {
        let (device, is_in_place) =
            (queue.device(), self.keys.is_in_place() || self.values.is_in_place());
        queue.submit_chain(Some(algorithm), |h| {
            let stage = Aliased(chain.bind(queue, &h)?);
            let (keys, values, count) =
                (self.keys.bind(&h), self.values.bind(&h), self.count.bind(&h));
            let kernel = ReduceByKey { same, op, keys, values, count };
            if const { slots::<C::Stage, K, V>() > 0 }
                && waits_for_keys(device, most, tiles::local_bytes::<K, V>())?
            {
                match const { slots::<C::Stage, K, V>() } {
                    16 => tiles::reduce::<_, _, 16>(h.another(), stage, most, kernel, is_in_place),
                    8 => tiles::reduce::<_, _, 8>(h.another(), stage, most, kernel, is_in_place),
                    _ => tiles::reduce::<_, _, 4>(h.another(), stage, most, kernel, is_in_place),
                }
            } else {
                runs::reduce(&h, device, stage, most, kernel)?;
            }
            Ok(h.done())
        })?;
        let (keys, values) = (&self.keys.buffer, &self.values.buffer);
        if most > keys.len().min(values.len()) {
            // The shorter is checked first, so that the other inherits a failure through the count.
            let count = &self.count.buffer;
            if values.len() < keys.len() {
                kernels::check_room(queue, algorithm, values, count)?;
            }
            kernels::check_room(queue, algorithm, keys, count)?;
            if values.len() >= keys.len() {
                kernels::check_room(queue, algorithm, values, count)?;
            }
        }
        Ok(())
    }
}
