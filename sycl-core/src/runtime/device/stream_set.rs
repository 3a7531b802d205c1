//! A device's lanes: which of them takes a piece of work, and how that waits for the others.
//!
//! Work stays on the lane of what it depends on, so a chain of commands needs no markers. Work that
//! depends on nothing unfinished takes an idle lane.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::MutexGuard;
use sycl_hal::{Concurrency, Recording};

use super::context::Context;
use super::printing::Printer;
use super::status::Slots;
use super::stream::{Lane, Mark};
use super::sync_point::Ticket;
use crate::error::Result;
use crate::runtime::base::{Frontier, INBOUND_LANE, KERNEL_LANES, LANES, OUTBOUND_LANE, Stamp};
use crate::runtime::driver::{Activity, profile};

/// The lane of every kernel that prints, so that text comes in the order of submission.
const PRINTING_LANE: usize = 0;

/// What the choice of a lane depends on, besides dependences.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// Any lane for kernels, and this one if nothing speaks for another.
    Near(usize),
    Printing,
    Inbound,
    Outbound,
}

pub(crate) struct Engine {
    /// Each is opened when it is first chosen.
    lanes: [Option<Box<Lane>>; LANES],
    concurrency: Concurrency,
    pub(crate) slots: Slots,
    pub(crate) printer: Printer,
    /// Recordings that unfinished work replays.
    replayed: [VecDeque<(u64, Arc<dyn Recording>)>; LANES],
    /// The number of the latest work.
    latest: u64,
    retired: Frontier,
}

impl Engine {
    pub(crate) fn new(driver: &dyn sycl_hal::Device) -> sycl_hal::Result<Self> {
        let mut concurrency = driver.concurrency();
        concurrency.kernels = concurrency.kernels.clamp(1, KERNEL_LANES);
        Ok(Self {
            lanes: Default::default(),
            concurrency,
            slots: Slots::new(driver)?,
            printer: Printer::default(),
            replayed: Default::default(),
            latest: 0,
            retired: Frontier::default(),
        })
    }

    #[inline]
    fn lane(&mut self, index: usize) -> &mut Lane {
        self.lanes[index].as_mut().expect("a lane is opened before it gets work")
    }

    /// The first mark after `stamp`, unless that is retired.
    pub(crate) fn mark_after(&mut self, stamp: Stamp) -> sycl_hal::Result<Option<Mark>> {
        if self.retired.has(stamp) {
            return Ok(None);
        }
        self.lane(stamp.lane).mark_after(stamp.number).cloned().map(Some)
    }

    /// Takes note that the work in `done` is finished.
    pub(crate) fn retire(&mut self, context: &Context, done: &Frontier) {
        self.retired.merge(done);
        let retired = &self.retired;
        self.printer.retire(retired.0[PRINTING_LANE]);
        self.slots.retire(retired, context.device());
        self.lanes.iter_mut().flatten().for_each(|lane| lane.retire(retired));
        for (replayed, last) in self.replayed.iter_mut().zip(retired.0) {
            while replayed.pop_front_if(|(number, _)| *number <= last).is_some() {}
        }
        retired.stamps().for_each(|stamp| context.retired().advance(stamp));
    }

    #[inline]
    fn choose(&self, needs: &Frontier, route: Route) -> usize {
        let Concurrency { kernels, transfers } = self.concurrency;
        let near = match route {
            Route::Near(lane) => lane,
            Route::Printing => return PRINTING_LANE,
            Route::Inbound if transfers => return INBOUND_LANE,
            Route::Outbound if transfers => return OUTBOUND_LANE,
            Route::Inbound | Route::Outbound => 0,
        };
        // Leaving a lane gains nothing if the wait would be for all that is on it.
        let mut binding = Stamp::default();
        for (lane, &number) in needs.0[..kernels].iter().enumerate() {
            if number > self.retired.0[lane].max(binding.number)
                && self.lanes[lane]
                    .as_ref()
                    .is_some_and(|it| number == it.tail() || number > it.fork)
            {
                binding = Stamp { lane, number };
            }
        }
        if binding.number != 0 {
            return binding.lane;
        }
        // An idle lane, or else the one that has been left alone longest.
        let unfinished = |lane: usize| {
            self.lanes[lane]
                .as_ref()
                .map(|it| it.tail())
                .filter(|&tail| tail > self.retired.0[lane])
        };
        (0..kernels).min_by_key(|&lane| (unfinished(lane), lane != near)).unwrap_or(0)
    }

    /// Retires what is found to be done, and gives a mark to wait for if `lane` still has no room.
    #[cold]
    fn make_room(&mut self, context: &Context, lane: usize) -> sycl_hal::Result<Option<Mark>> {
        if self.lane(lane).is_due_a_mark() {
            let tail = self.lane(lane).tail();
            self.lane(lane).mark_after(tail)?;
            while let Some(mark) =
                self.lane(lane).oldest_mark().filter(|it| it.clock.0[lane] != tail)
                && context.driver().ask(|| mark.marker.is_reached())?
            {
                let done = mark.clock;
                self.retire(context, &done);
            }
        }
        if self.lane(lane).is_full() {
            return Ok(self.lane(lane).oldest_mark().cloned());
        }
        match self.slots.oldest().filter(|_| self.slots.are_short()) {
            Some(oldest) => self.mark_after(oldest),
            None => Ok(None),
        }
    }
}

/// The right to put operations on a lane, as one piece of work. The device stays locked meanwhile.
pub(crate) struct Turn {
    pub(crate) engine: MutexGuard<'static, Engine>,
    pub(crate) ticket: Ticket,
    /// Whether it had to wait for a large copy, so that it is likely a stage of a pipeline.
    pub(crate) follows_a_transfer: bool,
}

impl Turn {
    /// A turn that comes after all that it `needs`.
    #[inline]
    pub(crate) fn take(context: &'static Context, needs: &Frontier, route: Route) -> Result<Self> {
        let engine = context.lock_streams();
        let stamp = Stamp { lane: engine.choose(needs, route), number: 0 };
        let mut turn =
            Self { engine, ticket: Ticket { context, stamp }, follows_a_transfer: false };
        let started = turn.enter().and_then(|()| turn.start(needs));
        started.map_err(context.driver().lost("waiting for earlier work"))?;
        Ok(turn)
    }

    /// Ends this piece of work and begins the next on the same lane. Outcomes may be decided meanwhile.
    pub(crate) fn advance(&mut self) -> Result<()> {
        let context = self.ticket.context;
        self.start(&Frontier::default()).map_err(context.driver().lost("waiting for earlier work"))
    }

    #[inline]
    pub(crate) fn lane(&mut self) -> &mut Lane {
        self.engine.lane(self.ticket.stamp.lane)
    }

    /// The lane, with the parts of the engine that a launch needs beside it.
    #[inline]
    pub(crate) fn parts(&mut self) -> (&mut Lane, &mut Slots, &mut Printer) {
        let Engine { lanes, slots, printer, .. } = &mut *self.engine;
        let lane = lanes[self.ticket.stamp.lane].as_mut().expect("a turn's lane is open");
        (lane, slots, printer)
    }

    /// Keeps `recording` until this work is done.
    pub(crate) fn keep(&mut self, recording: &Arc<dyn Recording>) {
        let Stamp { lane, number } = self.ticket.stamp;
        self.engine.replayed[lane].push_back((number, Arc::clone(recording)));
    }

    /// Opens the lane if need be. Work often fans out from its first command, and the device is still
    /// starting on that when the second comes, so a marker between the two costs no time.
    #[inline]
    fn enter(&mut self) -> sycl_hal::Result<()> {
        let Ticket { context, stamp: Stamp { lane, .. } } = self.ticket;
        if self.engine.lanes[lane].is_none() {
            self.engine.lanes[lane] = Some(Box::new(Lane::open(context.driver(), lane)?));
        }
        let is_idle = self.lane().tail() <= self.engine.retired.0[lane];
        match std::mem::replace(&mut self.lane().has_just_started, is_idle) && !is_idle {
            true => self.lane().offer_fork(),
            false => Ok(()),
        }
    }

    #[inline]
    fn start(&mut self, needs: &Frontier) -> sycl_hal::Result<()> {
        let context = self.ticket.context;
        if self.lane().is_due_a_mark() || self.lane().is_full() || self.engine.slots.are_short() {
            self.wait_for_room()?;
        }
        let clock = &self.lane().clock;
        if needs.0.iter().zip(&clock.0).any(|(needed, followed)| needed > followed) {
            self.follow(needs)?;
        }
        self.engine.latest += 1;
        let number = self.engine.latest;
        self.ticket.stamp = self.lane().begin(number);
        context.begun().advance(self.ticket.stamp);
        Ok(())
    }

    #[cold]
    fn wait_for_room(&mut self) -> sycl_hal::Result<()> {
        let Ticket { context, stamp } = self.ticket;
        while let Some(mark) = self.engine.make_room(context, stamp.lane)? {
            MutexGuard::unlocked(&mut self.engine, || {
                let _timer = profile::on_host(Activity::Wait);
                context.driver().ask(|| mark.marker.wait())
            })?;
            self.engine.retire(context, &mark.clock);
        }
        Ok(())
    }

    fn follow(&mut self, needs: &Frontier) -> sycl_hal::Result<()> {
        for needed in needs.stamps() {
            if !self.lane().clock.has(needed)
                && let Some(mark) = self.engine.mark_after(needed)?
            {
                self.lane().follow(&mark)?;
                self.follows_a_transfer |= needed.lane >= KERNEL_LANES;
            }
        }
        let retired = self.engine.retired;
        self.lane().clock.merge(&retired);
        Ok(())
    }
}
