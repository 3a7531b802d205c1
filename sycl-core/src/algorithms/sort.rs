//! A stable radix sort. A GPU goes through `tiles` from the lowest digit up. A CPU divides the keys into
//! buckets by their leading digit, and sorts each in its cache; see `runs`.

mod key;
mod order;
mod runs;
mod serial;
mod tiles;

pub use self::key::RadixKey;
pub(super) use self::key::compare;
pub use self::order::RadixOrder;
use self::order::Ranking;
use super::operand::{Input, check_apart};
use super::permutation;
use crate::iter::Output;
use crate::{AsView, Buffer, Element, Queue, Result};

/// A larger value is moved once, after its place has been sorted with its key.
const MAX_MOVED_BYTES: usize = 16;

/// Puts the keys of `input` in `output` in ascending order. The two may be the same buffer.
///
/// Floats are in the order of `total_cmp`. It takes temporary memory for one more copy of the keys, and less
/// than 2 bytes for each beside that. A chain is stored first. For other types and orders, see
/// [`sort_by`](super::sort_by).
///
/// If the input's length is on the device, as that of a filter or of `up_to` is, it waits for that. The output may
/// then be longer, and its rest stays as it is. The other sorts and [`merge`](super::merge) do the same.
///
/// # Errors
/// `InvalidAccess` if the lengths differ, `InvalidLaunch` for more than 2³² − 2¹⁶ keys, and `Unsupported` if it
/// would wait in a recording.
pub fn sort<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    output: &impl AsView<Element = K>,
) -> Result<()> {
    sort_with(queue, input, output, RadixOrder::ASCENDING)
}

/// As [`sort`], in descending order or by only some bits. Keys that are equal in those keep their order.
///
/// ```
/// # use sycl::prelude::*;
/// use sycl::algorithms::{RadixOrder, sort_with};
///
/// # let queue = Queue::new()?;
/// let keys = Buffer::from_slice(&[0x12u32, 0x31, 0x03, 0x22]);
/// sort_with(&queue, &keys, &keys, RadixOrder::DESCENDING.bits(0..4))?;
/// assert_eq!(keys.to_vec()?, [0x03, 0x12, 0x22, 0x31]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`sort`], and `InvalidLaunch` for bits that the keys do not have.
pub fn sort_with<K: RadixKey>(
    queue: &Queue,
    input: impl Input<K>,
    output: &impl AsView<Element = K>,
    order: RadixOrder,
) -> Result<()> {
    let ranking = order.ranking("sort_with")?;
    let (input, size) = permutation::stored(queue, "sort", input)?;
    size.check(output)?;
    let nothing = || Buffer::<()>::zeroed(size.len);
    permutation::output(queue, output, size.len, false, |output| {
        run(queue, (&input, &nothing()), (output, &nothing()), ranking)
    })
}

/// As [`sort`], with a value for each key that moves with it. Equal keys keep their order.
///
/// It takes temporary memory for one more copy of the keys and of the values, and less than 5 bytes for each
/// key. Values of more than 16 bytes take 11 bytes each instead, and their copy only if they are sorted in place.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let (depth, id) = (Buffer::from_slice(&[0.5f32, -1.0, 0.5]), Buffer::from_slice(&[0u32, 1, 2]));
/// sycl::algorithms::sort_pairs(&queue, (&depth, &id), (&depth, &id))?;
/// assert_eq!(id.to_vec()?, [1, 0, 2]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`sort`], and `InvalidAccess` if the two outputs overlap.
pub fn sort_pairs<K: RadixKey, V: Element>(
    queue: &Queue,
    input: (impl Input<K>, impl Input<V>),
    output: (&impl AsView<Element = K>, &impl AsView<Element = V>),
) -> Result<()> {
    sort_pairs_with(queue, input, output, RadixOrder::ASCENDING)
}

/// As [`sort_pairs`], in descending order or by only some bits. Keys that are equal in those keep their order.
///
/// # Errors
/// As for [`sort_pairs`], and `InvalidLaunch` for bits that the keys do not have.
pub fn sort_pairs_with<K: RadixKey, V: Element>(
    queue: &Queue,
    input: (impl Input<K>, impl Input<V>),
    output: (&impl AsView<Element = K>, &impl AsView<Element = V>),
    order: RadixOrder,
) -> Result<()> {
    let ranking = order.ranking("sort_pairs_with")?;
    check_apart("sort_pairs", output.0, output.1)?;
    let (keys, size) = permutation::stored(queue, "sort_pairs", input.0)?;
    let (values, of_values) = permutation::stored(queue, "sort_pairs", input.1)?;
    size.check_values(of_values).and(size.check(output.0)).and(size.check(output.1))?;
    let values = values.slice(..size.len);
    if const { size_of::<V>() > MAX_MOVED_BYTES } {
        let is_input = values.parts().overlaps(&output.0.parts());
        permutation::output(queue, output.0, size.len, is_input, |sorted| {
            let places = sorted_places(queue, &keys, sorted, ranking)?;
            permutation::gather(queue, &places, &values, output.1)
        })
    } else {
        permutation::output(queue, output.0, size.len, false, |to_keys| {
            permutation::output(queue, output.1, size.len, false, |to_values| {
                run(queue, (&keys, &values), (to_keys, to_values), ranking)
            })
        })
    }
}

/// Puts in `places` the place of the least key, then that of the next, and so on. Those of equal keys ascend.
///
/// It is a radix [`sort`], with temporary memory for two copies of the keys, and 11 bytes for each.
///
/// ```
/// # use sycl::prelude::*;
/// # let queue = Queue::new()?;
/// let places = Buffer::zeroed(4);
/// sycl::algorithms::argsort(&queue, &[0.5f32, -1.0, 2.0, 0.5], &places)?;
/// assert_eq!(places.to_vec()?, [1, 0, 3, 2]);
/// # sycl::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`sort`].
pub fn argsort<K: RadixKey>(
    queue: &Queue,
    keys: impl Input<K>,
    places: &impl AsView<Element = usize>,
) -> Result<()> {
    let ranking = RadixOrder::ASCENDING.ranking("argsort")?;
    let (keys, size) = permutation::stored(queue, "argsort", keys)?;
    size.check(places)?;
    let sorted = sorted_places(queue, &keys, &Output::new(keys.len()).buffer, ranking)?;
    permutation::widen(queue, &sorted, places)
}

/// Sorts `keys` into `sorted`, and returns the place that each came from.
fn sorted_places<K: RadixKey>(
    queue: &Queue,
    keys: &Buffer<K>,
    sorted: &Buffer<K>,
    ranking: Ranking<K>,
) -> Result<Buffer<u32>> {
    let places = permutation::identity(queue, keys.len()).collect()?;
    run(queue, (keys, &places), (sorted, &places), ranking)?;
    Ok(places)
}

/// Keys, and as many values.
type Pairs<'a, K, V> = (&'a Buffer<K>, &'a Buffer<V>);

/// The buffers of a sort, which are all of one length. Only `input` and `output` may overlap.
struct Buffers<'a, K, V> {
    input: Pairs<'a, K, V>,
    spare: Pairs<'a, K, V>,
    output: Pairs<'a, K, V>,
}

fn run<K: RadixKey, V: Element>(
    queue: &Queue,
    input: Pairs<'_, K, V>,
    output: Pairs<'_, K, V>,
    ranking: Ranking<K>,
) -> Result<()> {
    let len = input.0.len();
    if len == 0 {
        return Ok(());
    }
    // It is one command: if another thread changed keys between their count and their scatter, some
    // elements would be written twice and others never.
    queue.submit_as_one(|queue| {
        let spare = (&Output::new(len).buffer, &Output::new(len).buffer);
        let buffers = Buffers { input, spare, output };
        match tiles::suit::<K, V>(queue.device())? {
            true => tiles::sort(queue, &buffers, ranking),
            false => runs::sort(queue, &buffers, ranking),
        }
    })
}
