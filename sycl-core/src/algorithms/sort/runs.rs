//! The radix sort for CPUs, in which each work-item has a run of consecutive keys.
//!
//! The items survey their runs, and scatter them into buckets by the leading bits that differ. Each bucket then
//! fits a cache, and one item [sorts it](Memory::sort). If one bucket would hold too many keys for that, all items
//! go through each digit together instead, from the lowest up.
//!
//! The host cannot know which, so it launches the steps of both, and those that are not needed return at once.

use std::ops::Range;

use sycl_device_lib::accessor::elements_at;

use super::order::Ranking;
use super::serial::{Counters, Digit, MAX_DIGIT_BITS, Memory, Survey};
use super::{Buffers, Pairs, RadixKey};
use crate::iter::Output;
use crate::iter::kernels::visit::expect_runs;
use crate::iter::output::Slots;
use crate::tiling::partition::Runs;
use crate::{Aspect, Buffer, Element, Handler, Queue, Result};

/// The fewest keys that are worth a run, with its counters.
const MIN_RUN: usize = 1 << 14;

const RUNS_PER_WORKER: usize = 4;

/// The work-items that a compute unit of a GPU is given at once.
const WORKERS_PER_GPU_UNIT: usize = 64;

/// Buckets have about 2 to this power of keys, as far as a digit's bits reach.
const BUCKET_MAGNITUDE: u32 = 13;

/// One item may always sort so many keys, since more steps would cost as much.
const MAX_SERIAL: usize = 1 << 17;

/// The launches of a step, in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Phase {
    /// Only the first step has it.
    Survey,
    /// Each item counts the digits of its run.
    Count,
    /// Each item turns the counts of some values into their sums over earlier runs, and their totals.
    Sum,
    Scatter,
}

/// What the host decides.
#[derive(Clone, Copy)]
struct Shape {
    runs: Runs,
    /// The bits of the leading digit.
    width: u32,
    /// The most keys that one item may be left to sort.
    max_bucket: usize,
}

/// What the launches tell each other.
struct Tables {
    /// One for each run.
    surveys: Buffer<Survey>,
    /// Those of each run, then the totals of the first step, and then those of the latest other one.
    counters: Buffer<Counters>,
    shape: Shape,
}

/// A kernel's access to the [`Tables`].
#[derive(Clone, Copy)]
struct Plan {
    surveys: Slots<Survey>,
    counters: Slots<Counters>,
    shape: Shape,
}

pub(super) fn sort<K: RadixKey, V: Element>(
    queue: &Queue,
    &Buffers { input, spare, output }: &Buffers<'_, K, V>,
    ranking: Ranking<K>,
) -> Result<()> {
    let (device, len) = (queue.device(), input.0.len());
    let per_unit = if device.has(Aspect::Gpu) { WORKERS_PER_GPU_UNIT } else { 1 };
    let workers = per_unit * device.max_compute_units().max(1);
    let runs = Runs::with_length(device, len, len.div_ceil(RUNS_PER_WORKER * workers).max(MIN_RUN));
    let width = (len.ilog2().saturating_sub(BUCKET_MAGNITUDE) + 1).min(MAX_DIGIT_BITS);
    let shape = Shape {
        runs,
        width: if runs.count == 1 { 0 } else { width },
        max_bucket: (len / workers * 3 / 2).max(MAX_SERIAL),
    };
    let (surveys, counters) = (Output::new(runs.count).buffer, Output::new(runs.count + 2).buffer);
    let tables = Tables { surveys, counters, shape };

    for phase in [Phase::Survey, Phase::Count, Phase::Sum, Phase::Scatter] {
        launch(queue, &tables, (0, phase), input, spare, ranking)?;
    }
    let digits = (ranking.high - ranking.low).div_ceil(MAX_DIGIT_BITS);
    let later_steps = if len > shape.max_bucket && digits > 1 { digits } else { 0 };
    for step in 1..=later_steps {
        let (from, to) = match step {
            1 => (input, spare),
            _ if step % 2 == 0 => (spare, output),
            _ => (output, spare),
        };
        for phase in [Phase::Count, Phase::Sum, Phase::Scatter] {
            launch(queue, &tables, (step, phase), from, to, ranking)?;
        }
    }
    finish(queue, &tables, (spare, output), later_steps > 1, ranking)
}

/// Step 0 is by the leading digit, and the others are by each digit from the lowest up.
fn launch<K: RadixKey, V: Element>(
    queue: &Queue,
    tables: &Tables,
    (step, phase): (u32, Phase),
    from: Pairs<'_, K, V>,
    to: Pairs<'_, K, V>,
    ranking: Ranking<K>,
) -> Result<()> {
    queue.submit(|h| {
        let (keys, values) = (h.read(from.0), h.read(from.1));
        // The spare buffers are new in the first launch, and the output is in the first of step 2.
        let to = bind(&h, to, !matches!((step, phase), (0, Phase::Survey) | (2, Phase::Count)));
        let (plan, runs) = (tables.bind(&h, phase != Phase::Survey), tables.shape.runs);
        h.parallel_for(runs.launch(), move |it| {
            expect_runs();
            let (run, own) = (it.global_id(), plan.positions(it.global_id()));
            // SAFETY: `from` is only read. Each phase reads what earlier ones have written, and writes the
            // item's own part of the tables. The sums give each run its own places for each value.
            unsafe {
                let from = Memory {
                    keys: elements_at(&keys, 0, keys.len()).cast_mut(),
                    values: elements_at(&values, 0, values.len()).cast_mut(),
                };
                if phase == Phase::Survey {
                    let keys = from.keys(&(own.start.saturating_sub(1)..own.end));
                    return plan.surveys.set(run, Survey::of(keys, ranking));
                }
                let Some(digit) = plan.digit(step, phase) else { return };
                match phase {
                    Phase::Count => digit.count(from.keys(&own), ranking, &mut *plan.row(run)),
                    Phase::Sum => plan.sum(run, step, digit),
                    _ => {
                        let (counters, mut start) = (&mut *plan.row(run), 0u32);
                        for (counter, total) in counters.iter_mut().zip(plan.totals(step, digit)) {
                            *counter = counter.wrapping_add(start);
                            start = start.wrapping_add(*total);
                        }
                        from.scatter(own, memory(to), digit, ranking, counters);
                    }
                }
            }
        })
    })?;
    Ok(())
}

/// Sorts the buckets in `spare` into `output`, or copies what is sorted already.
fn finish<K: RadixKey, V: Element>(
    queue: &Queue,
    tables: &Tables,
    (spare, output): (Pairs<'_, K, V>, Pairs<'_, K, V>),
    keeps_output: bool,
    ranking: Ranking<K>,
) -> Result<()> {
    queue.submit(|h| {
        let (spare, output) = (bind(&h, spare, true), bind(&h, output, keeps_output));
        let plan = tables.bind(&h, true);
        h.parallel_for(plan.shape.runs.launch(), move |it| {
            expect_runs();
            let (run, own) = (it.global_id(), plan.positions(it.global_id()));
            // SAFETY: an item has its run, or else the buckets that start in it. The steps have filled `spare`.
            unsafe {
                let (spare, output, survey) = (memory(spare), memory(output), plan.survey());
                let (digit, is_last) = plan.leading_digit(survey);
                if is_last || plan.is_skewed(survey) {
                    if is_last || digits(survey) % 2 == 1 {
                        spare.copy(own, output);
                    }
                    return;
                }
                let mut start = 0;
                for &total in plan.totals(0, digit) {
                    let end = start + total as usize;
                    if own.contains(&start) && total > 0 {
                        spare.sort(start..end, output, ranking, &mut *plan.row(run));
                    }
                    start = end;
                }
            }
        })
    })?;
    Ok(())
}

fn slots<T: Element>(h: &Handler<'_>, buffer: &Buffer<T>, is_kept: bool) -> Slots<T> {
    if is_kept { Output::keeping(buffer) } else { Output::replacing(buffer) }.bind(h)
}

fn bind<K: Element, V: Element>(
    h: &Handler<'_>,
    pairs: Pairs<'_, K, V>,
    is_kept: bool,
) -> (Slots<K>, Slots<V>) {
    (slots(h, pairs.0, is_kept), slots(h, pairs.1, is_kept))
}

#[inline]
fn memory<K: Element, V: Element>((keys, values): (Slots<K>, Slots<V>)) -> Memory<K, V> {
    Memory { keys: keys.as_mut_ptr(), values: values.as_mut_ptr() }
}

/// How many steps go through all the bits that are unsorted.
#[inline]
fn digits(survey: Survey) -> u32 {
    (survey.unsorted_bits().len() as u32).div_ceil(MAX_DIGIT_BITS)
}

impl Tables {
    fn bind(&self, h: &Handler<'_>, is_kept: bool) -> Plan {
        let (surveys, counters) =
            (slots(h, &self.surveys, is_kept), slots(h, &self.counters, is_kept));
        Plan { surveys, counters, shape: self.shape }
    }
}

/// The unsafe methods need the launches that write what they read to have run.
impl Plan {
    /// Those of a run. The last few of a GPU's may be empty.
    #[inline]
    fn positions(self, run: usize) -> Range<usize> {
        let Range { start, end } = self.shape.runs.positions(run);
        start.min(end)..end
    }

    #[inline]
    fn row(self, index: usize) -> *mut Counters {
        self.counters.as_mut_ptr().wrapping_add(index)
    }

    #[inline]
    fn row_of_totals(self, step: u32) -> *mut u32 {
        self.row(self.shape.runs.count + usize::from(step > 0)).cast()
    }

    /// How many keys have each value of the `digit` of `step`.
    #[inline]
    unsafe fn totals<'a>(self, step: u32, digit: Digit) -> &'a [u32] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.row_of_totals(step), digit.values()) }
    }

    /// That of all keys.
    #[inline]
    unsafe fn survey(self) -> Survey {
        // SAFETY: the caller's promise.
        let of = |run| unsafe { self.surveys.as_mut_ptr().add(run).read() };
        (0..self.shape.runs.count).map(of).fold(Survey::NONE, Survey::join)
    }

    /// The digit of step 0, and whether it leaves nothing to sort.
    #[inline]
    fn leading_digit(self, survey: Survey) -> (Digit, bool) {
        let (bits, is_last) = (survey.unsorted_bits(), digits(survey) <= 1);
        let width = if is_last { bits.end - bits.start } else { self.shape.width };
        (survey.digit(bits.end - width, width), is_last)
    }

    /// Whether the leading digit would leave one item too much to sort.
    #[inline]
    unsafe fn is_skewed(self, survey: Survey) -> bool {
        let (digit, is_last) = self.leading_digit(survey);
        // SAFETY: the caller's promise.
        let totals = unsafe { self.totals(0, digit) };
        !is_last
            && totals.iter().fold(0, |most, &total| total.max(most)) as usize
                > self.shape.max_bucket
    }

    /// The digit of `step`, unless this phase of it is not needed.
    #[inline]
    unsafe fn digit(self, step: u32, phase: Phase) -> Option<Digit> {
        // SAFETY: the caller's promise. The first totals are read only once they have been summed.
        let (survey, is_skewed) = unsafe {
            let survey = self.survey();
            (survey, (step > 0 || phase == Phase::Scatter) && self.is_skewed(survey))
        };
        if step == 0 {
            return (!is_skewed).then(|| self.leading_digit(survey).0);
        }
        let (bits, digits) = (survey.unsorted_bits(), digits(survey));
        (is_skewed && step <= digits).then(|| {
            let width = (bits.end - bits.start).div_ceil(digits);
            survey.digit(bits.start + (step - 1) * width, width)
        })
    }

    /// The share of [`Phase::Sum`] of the item of `run`.
    #[inline]
    unsafe fn sum(self, run: usize, step: u32, digit: Digit) {
        // No two items write one cache line.
        let share = digit.values().div_ceil(self.shape.runs.count).next_multiple_of(16);
        let (values, totals) =
            (run * share..digit.values().min((run + 1) * share), self.row_of_totals(step));
        // SAFETY: the caller's promise, and each item has its own values.
        unsafe {
            values.clone().for_each(|value| totals.add(value).write(0));
            for row in 0..self.shape.runs.count {
                let counters = self.row(row).cast::<u32>();
                for value in values.clone() {
                    let total = totals.add(value).read();
                    totals.add(value).write(total.wrapping_add(counters.add(value).replace(total)));
                }
            }
        }
    }
}
