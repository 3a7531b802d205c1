//! The consumers that reduce a chain to one value. Each is a [`Reduction`]: a chain of terms, a monoid, and
//! a last step.

use std::any::TypeId;
use std::cmp::Ordering;
use std::convert::identity as same;
use std::iter::{self, Product, Sum};
use std::ops::Range;

use super::Iter;
use super::chain::{Chain, first_of};
use super::kernels::{self, Monoid, Op};
use super::output::Output;
use crate::{Aspect, Buffer, CopyToDevice, Element, Queue, Result};

/// The positions for each compute unit in a search's first window, on a GPU and on a CPU.
const FIRST_WINDOW: [usize; 2] = [1 << 15, 1 << 14];

/// Each window of a search is so many times the one before, up to a limit.
const WINDOW_GROWTH: (usize, usize) = (4, 1 << 36);

/// What a kernel's closure must be, apart from its signature.
trait Portable: Copy + Send + Sync + 'static {}

impl<F: Copy + Send + Sync + 'static> Portable for F {}

struct Reduction<'q, C, T, F, G, const MAY_COMMUTE: bool> {
    terms: Iter<'q, C>,
    monoid: Monoid<T, F, MAY_COMMUTE>,
    finish: G,
}

impl<C, T: Element, F: Op<T>, G, R: Element, const MAY_COMMUTE: bool>
    Reduction<'_, C, T, F, G, MAY_COMMUTE>
where
    C: for<'a> Chain<Item<'a> = T>,
    G: Fn(T) -> R + Portable,
{
    fn into(self, result: &Buffer<R>) -> Result<()> {
        let result = Output::replacing(&first_of(result, "the result")?);
        self.terms.consume(|queue, chain, length| {
            kernels::reduce(queue, chain, 0..length.most, self.monoid, self.finish, &result)
        })
    }

    fn wait(self) -> Result<R> {
        self.terms
            .queue
            .check_can_wait("a consumer that returns a value", "use its `_into` form")?;
        self.terms.consume(|queue, chain, length| {
            total_of(queue, chain, 0..length.most, self.monoid, self.finish)
        })
    }

    /// As [`wait`](Self::wait), but it stops once later terms cannot change a total that `is_final`. The
    /// windows grow, so it does a few times the work that it must at most.
    fn search(self, is_final: impl Fn(T) -> bool) -> Result<R> {
        self.terms
            .queue
            .check_can_wait("a consumer that returns a value", "use its `_into` form")?;
        self.terms.consume(|queue, chain, length| {
            let (device, Monoid { identity: mut total, op, .. }) = (queue.device(), self.monoid);
            let first = FIRST_WINDOW[usize::from(!device.has(Aspect::Gpu))];
            let (mut start, mut size) = (0usize, first * device.max_compute_units().max(1));
            loop {
                let end = length.most.min(start.saturating_add(size));
                total = op(total, total_of(queue, chain, start..end, self.monoid, same)?);
                if end == length.most || is_final(total) {
                    return Ok((self.finish)(total));
                }
                (start, size) = (end, (size * WINDOW_GROWTH.0).min(WINDOW_GROWTH.1));
            }
        })
    }
}

fn total_of<C: for<'a> Chain<Item<'a> = T>, T: Element, R: Element, const MAY_COMMUTE: bool>(
    queue: &Queue,
    chain: &mut C,
    positions: Range<usize>,
    monoid: Monoid<T, impl Op<T>, MAY_COMMUTE>,
    finish: impl Fn(T) -> R + Portable,
) -> Result<R> {
    let result = Output::new(1);
    kernels::reduce(queue, chain, positions, monoid, finish, &result)?;
    result.buffer.get(0)
}

/// The functions that it is given do not depend on the chain's type, so that chains share the kernels that
/// combine totals.
fn reduction<C, T, F, G, const MAY_COMMUTE: bool>(
    terms: Iter<'_, C>,
    monoid: Monoid<T, F, MAY_COMMUTE>,
    finish: G,
) -> Reduction<'_, C, T, F, G, MAY_COMMUTE> {
    Reduction { terms, monoid, finish }
}

/// Whether the sum of some `T`s is the same in any order, but for rounding. That of signed
/// integers may overflow in one order only, and the first `Err` of several wins.
fn is_commutative<T: 'static>() -> bool {
    macro_rules! is_any_of {
        ($($number:ty),*) => { [$(TypeId::of::<$number>()),*].contains(&TypeId::of::<T>()) };
    }
    is_any_of!(f32, f64, u8, u16, u32, u64, usize)
}

fn add<T: Sum>(a: T, b: T) -> T {
    iter::once(a).chain(iter::once(b)).sum()
}

fn multiply<T: Product>(a: T, b: T) -> T {
    iter::once(a).chain(iter::once(b)).product()
}

fn either(a: bool, b: bool) -> bool {
    a | b
}

fn both(a: bool, b: bool) -> bool {
    a & b
}

/// Keeps the first of two equal items, as `Iterator::min_by` does.
fn least<T: Element>(compare: impl Fn(&T, &T) -> Ordering + Portable) -> impl Op<Option<T>> {
    move |a, b| match (&a, &b) {
        (Some(x), Some(y)) if compare(x, y).is_gt() => b,
        (None, _) => b,
        _ => a,
    }
}

/// Keeps the last of two equal items, as `Iterator::max_by` does.
fn greatest<T: Element>(compare: impl Fn(&T, &T) -> Ordering + Portable) -> impl Op<Option<T>> {
    move |a, b| match (&a, &b) {
        (Some(x), Some(y)) if compare(x, y).is_gt() => a,
        (_, None) => a,
        _ => b,
    }
}

fn by_key<K: Ord, T>((a, _): &(K, T), (b, _): &(K, T)) -> Ordering {
    a.cmp(b)
}

fn without_key<K, T>(keyed: Option<(K, T)>) -> Option<T> {
    keyed.map(|(_, item)| item)
}

/// How many items come before the first that passes a test, and whether one does.
type Distance = (usize, bool);

fn distance(passes: bool) -> Distance {
    ((!passes).into(), passes)
}

fn further(a: Distance, b: Distance) -> Distance {
    if a.1 { a } else { (a.0.wrapping_add(b.0), b.1) }
}

fn index_of((before, is_found): Distance) -> Option<usize> {
    is_found.then_some(before)
}

/// Defines consumers, each with its `_into` form, from the reduction that both run.
macro_rules! consumers {
    ($(
        $(#[$doc:meta])*
        fn $name:ident / $into:ident [$($generics:tt)*] ($self:ident $(, $argument:ident: $type:ty)*) -> $result:ty
        where [$($bounds:tt)*] { $reduction:expr } $run:ident($($run_arguments:tt)*);
    )*) => {$(
        $(#[$doc])*
        pub fn $name<$($generics)*>($self $(, $argument: $type)*) -> Result<$result> where $($bounds)* {
            $reduction.$run($($run_arguments)*)
        }

        #[doc = concat!(
            "As [`", stringify!($name), "`](Self::", stringify!($name), "), but it does not wait, and \
             leaves the result in the first element of `result`."
        )]
        pub fn $into<$($generics)*>($self, result: &Buffer<$result> $(, $argument: $type)*) -> Result<()>
        where $($bounds)* {
            $reduction.into(result)
        }
    )*};
}

impl<C: Chain> Iter<'_, C> {
    consumers! {
        /// The number of items.
        fn count / count_into [] (self) -> usize where [] {
            reduction(self.map(|_| 1), Monoid::new(0, usize::wrapping_add).commuting_if(true), same)
        } wait();

        /// Combines all items in their order, and gives `identity` if there are none.
        ///
        /// `op` must be associative, and need not commute. `identity` must change nothing that it is combined
        /// with, as it is used many times. The grouping is the same from run to run on one device.
        fn reduce / reduce_into [T, F] (self, identity: T, op: F) -> T
        where [C: for<'a> Chain<Item<'a> = T>, T: Element, F: Fn(T, T) -> T + CopyToDevice + Send + Sync + 'static] {
            reduction(self, Monoid::new(identity, op), same)
        } wait();

        /// The sum of the items. It is regrouped, which changes how floats round. With overflow checks, it fails
        /// if the sum of some consecutive items overflows.
        fn sum / sum_into [T] (self) -> T where [C: for<'a> Chain<Item<'a> = T>, T: Element + Sum] {
            reduction(self, Monoid::new(iter::empty().sum(), add).commuting_if(is_commutative::<T>()), same)
        } wait();

        /// The product of the items, grouped as by [`reduce`](Self::reduce). With overflow checks, it fails if
        /// that of some consecutive items overflows, even if another item is zero.
        fn product / product_into [T] (self) -> T where [C: for<'a> Chain<Item<'a> = T>, T: Element + Product] {
            reduction(self, Monoid::new(iter::empty().product(), multiply), same)
        } wait();

        /// The first of the least items.
        fn min / min_into [T] (self) -> Option<T> where [C: for<'a> Chain<Item<'a> = T>, T: Element + Ord] {
            reduction(self.map(Some), Monoid::new(None, least(T::cmp)), same)
        } wait();

        /// The last of the greatest items.
        fn max / max_into [T] (self) -> Option<T> where [C: for<'a> Chain<Item<'a> = T>, T: Element + Ord] {
            reduction(self.map(Some), Monoid::new(None, greatest(T::cmp)), same)
        } wait();

        /// The first of the items that are least by `compare`.
        fn min_by / min_by_into [T, F] (self, compare: F) -> Option<T>
        where [C: for<'a> Chain<Item<'a> = T>, T: Element, F: Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(Some), Monoid::new(None, least(compare)), same)
        } wait();

        /// The last of the items that are greatest by `compare`.
        fn max_by / max_by_into [T, F] (self, compare: F) -> Option<T>
        where [C: for<'a> Chain<Item<'a> = T>, T: Element, F: Fn(&T, &T) -> Ordering + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(Some), Monoid::new(None, greatest(compare)), same)
        } wait();

        /// The first of the items whose `key` is least.
        fn min_by_key / min_by_key_into [T, K, F] (self, key: F) -> Option<T>
        where [C: for<'a> Chain<Item<'a> = T>, T: Element, K: Element + Ord, F: Fn(&T) -> K + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(keyed(key)), Monoid::new(None, least(by_key)), without_key)
        } wait();

        /// The last of the items whose `key` is greatest.
        fn max_by_key / max_by_key_into [T, K, F] (self, key: F) -> Option<T>
        where [C: for<'a> Chain<Item<'a> = T>, T: Element, K: Element + Ord, F: Fn(&T) -> K + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(keyed(key)), Monoid::new(None, greatest(by_key)), without_key)
        } wait();

        /// Whether `test` is true of any item. Like each search, it stops some time after it has the answer,
        /// which its `_into` form does not.
        fn any / any_into [F] (self, test: F) -> bool
        where [F: for<'a> Fn(C::Item<'a>) -> bool + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(test), Monoid::new(false, either).commuting_if(true), same)
        } search(|any| any);

        /// Whether `test` is true of every item.
        fn all / all_into [F] (self, test: F) -> bool
        where [F: for<'a> Fn(C::Item<'a>) -> bool + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(test), Monoid::new(true, both).commuting_if(true), same)
        } search(|all| !all);

        /// The first item of which `test` is true.
        fn find / find_into [T, F] (self, test: F) -> Option<T>
        where [C: for<'a> Chain<Item<'a> = T>, T: Element, F: Fn(&T) -> bool + CopyToDevice + Send + Sync + 'static] {
            reduction(self.filter(test).map(Some), Monoid::new(None, Option::or), same)
        } search(|found| found.is_some());

        /// The index of the first item of which `test` is true.
        fn position / position_into [F] (self, test: F) -> Option<usize>
        where [F: for<'a> Fn(C::Item<'a>) -> bool + CopyToDevice + Send + Sync + 'static] {
            reduction(self.map(test).map(distance), Monoid::new((0, false), further), index_of)
        } search(|(_, is_found)| is_found);
    }
}

fn keyed<T, K>(key: impl Fn(&T) -> K + Portable) -> impl Fn(T) -> Option<(K, T)> + Portable {
    move |item| Some((key(&item), item))
}
