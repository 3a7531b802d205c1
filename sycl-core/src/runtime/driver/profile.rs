//! Times kernels and transfers for `cargo sycl profile`; see [`sycl_abi::profile`].
//!
//! When no profile is requested, each call here costs one branch. Nothing here waits for a device
//! before the process exits, and nothing fails a command: what cannot be timed is left out.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};
use std::{env, process, thread};

use parking_lot::Mutex;
pub(crate) use sycl_abi::profile::Activity;
use sycl_abi::profile::{Record, VARIABLE, VERSION};
use sycl_hal::{Marker, Stream, exit};

use super::descriptor::DeviceDescriptor;

/// How long an exiting process waits for a stream's last work, so that it can be timed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

static SESSION: LazyLock<Option<Session>> = LazyLock::new(Session::requested);

struct Session {
    file: File,
    tracks: AtomicU32,
    /// The same instant on the monotonic clock and on the system clock, which processes share but
    /// which can jump.
    epoch: (Instant, Duration),
}

impl Session {
    fn requested() -> Option<Self> {
        let path = PathBuf::from(env::var_os(VARIABLE)?).join(process::id().to_string());
        let create = || {
            let mut file = File::create(&path)?;
            file.write_all(&VERSION.to_le_bytes()).map(|()| file)
        };
        let complain = |cause| eprintln!("sycl: cannot write {}: {cause}", path.display());
        let file = create().map_err(complain).ok()?;
        let epoch = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Some(Self { file, tracks: AtomicU32::new(0), epoch })
    }

    fn now(&self) -> u64 {
        nanoseconds(self.epoch.1 + self.epoch.0.elapsed())
    }

    /// Unbuffered, so that a program that is killed leaves its profile.
    fn write(&self, record: &Record<'_>) {
        // The tool shows whatever has reached the file.
        let _ = (&self.file).write_all(&record.encode());
    }

    fn add_track(&self, device: Option<&str>, name: &str) -> u32 {
        let track = self.tracks.fetch_add(1, Ordering::Relaxed);
        self.write(&Record::Track { track, device, name });
        track
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// The row of one stream in the timeline.
pub(crate) struct Track(Option<Arc<PendingSpans>>);

/// The host time and the marker at the start of an activity, from [`Track::begin`].
pub(crate) struct Start(Option<(u64, Arc<dyn Marker>)>);

impl Track {
    pub(crate) fn is_profiled(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn new(device: &DeviceDescriptor, name: &str) -> Self {
        Self(SESSION.as_ref().map(|session| {
            let track = session.add_track(Some(&device.to_string()), name);
            let pending = Arc::new(PendingSpans { session, track, state: Mutex::default() });
            exit::drain_at_exit(&pending);
            pending
        }))
    }

    /// Times what `work` puts on `stream`, which is always the same one.
    #[inline]
    pub(crate) fn measure<R>(
        &self,
        stream: &mut dyn Stream,
        activity: Activity<'static>,
        work: impl FnOnce(&mut dyn Stream) -> R,
    ) -> R {
        let start = self.begin(stream);
        let result = work(stream);
        self.end(start, stream, activity);
        result
    }

    /// The first half of [`measure`](Self::measure).
    #[inline]
    pub(crate) fn begin(&self, stream: &mut dyn Stream) -> Start {
        Start(self.0.as_ref().and_then(|it| Some((it.session.now(), stream.mark(true).ok()?))))
    }

    /// The second half of [`measure`](Self::measure).
    #[inline]
    pub(crate) fn end(&self, start: Start, stream: &mut dyn Stream, activity: Activity<'static>) {
        if let (Some(pending), Start(Some((asked, start)))) = (&self.0, start)
            && let Ok(end) = stream.mark(true)
        {
            pending.state.lock().spans.push_back(Span { activity, asked, start, end });
            pending.write_finished();
        }
    }
}

/// A stream's activities that are not in the file yet.
struct PendingSpans {
    session: &'static Session,
    track: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    spans: VecDeque<Span>,
    /// The start of the last span that was written, and its time. Each is measured from the one
    /// before, since a driver may give a long interval coarsely, or from a clock that wraps.
    last: Option<(Arc<dyn Marker>, u64)>,
}

struct Span {
    activity: Activity<'static>,
    asked: u64,
    start: Arc<dyn Marker>,
    end: Arc<dyn Marker>,
}

impl PendingSpans {
    /// Writes the spans that have ended, and returns whether none is left.
    fn write_finished(&self) -> bool {
        let State { spans, last } = &mut *self.state.lock();
        let is_over = |span: &mut Span| !matches!(span.end.is_reached(), Ok(false));
        while let Some(Span { activity, asked, start, end }) = spans.pop_front_if(is_over) {
            let time = last.as_ref().map_or(Ok(0), |(marker, time)| {
                start.elapsed_since(&**marker).map(|gap| time.saturating_add(nanoseconds(gap)))
            });
            if let (Ok(true), Ok(time)) = (end.is_reached(), time)
                && let Ok(duration) = end.elapsed_since(&*start)
            {
                let (track, duration) = (self.track, nanoseconds(duration));
                self.session.write(&Record::Span { track, activity, asked, start: time, duration });
                *last = Some((start, time));
            }
        }
        spans.is_empty()
    }
}

impl exit::Drain for PendingSpans {
    fn drain(&self) {
        let started = Instant::now();
        while !self.write_finished() && started.elapsed() < EXIT_TIMEOUT {
            thread::sleep(Duration::from_micros(100));
        }
    }
}

impl Drop for PendingSpans {
    fn drop(&mut self) {
        self.write_finished();
    }
}

/// Times an activity of this thread, until the result is dropped.
#[inline]
pub(crate) fn on_host(activity: Activity<'_>) -> Option<HostSpan<'_>> {
    SESSION.as_ref().map(|session| HostSpan { session, activity, start: session.now() })
}

pub(crate) struct HostSpan<'a> {
    session: &'static Session,
    activity: Activity<'a>,
    start: u64,
}

impl Drop for HostSpan<'_> {
    fn drop(&mut self) {
        thread_local!(static TRACK: Cell<Option<u32>> = const { Cell::new(None) });
        let Self { session, activity, start } = *self;
        let duration = session.now() - start;
        let add = || session.add_track(None, thread::current().name().unwrap_or("thread"));
        let track = TRACK.get().unwrap_or_else(add);
        TRACK.set(Some(track));
        session.write(&Record::Span { track, activity, asked: start, start, duration });
    }
}
