//! Automatic specialisation: compiles a kernel again with its steady arguments as constants.
//!
//! The compiler lists the arguments that are [worth it](sycl_abi::table::Image::specialisable), and a
//! [`History`] finds their recurring values. A background thread compiles for those, and until it has
//! finished, or for any other values, launches use the general executable.

use std::env;
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::time::Duration;

use sycl_abi::launch::{LaunchHeader, read_argument};
use sycl_abi::table::{Image, KnownBits};

use super::compiler::Executable;
use super::history::{self, History, MAX_ARGUMENTS, MAX_PATTERNS, Pattern, Values};
use crate::error::{Result, error};
use crate::runtime::base::{COMPILE_THREAD, thread_pool};
use crate::runtime::driver::capture;

const VARIABLE: &str = "SYCL_SPECIALISE";

/// The most specialisations that are kept of one executable.
const MAX_SPECIALISATIONS: usize = MAX_PATTERNS;

/// A specialisation is not replaced until so many launches have done without it. Otherwise a program with
/// more sets of values than are kept would compile for ever.
const MIN_IDLE_LAUNCHES: u64 = 256;

/// The most specialisations of one executable that a recording asks for.
const MAX_RECORDED: usize = 4;

/// How long the end of a recording waits for them.
const RECORDING_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Off,
    Automatic,
    /// Each launch is specialised for all its values before it runs, while there is room.
    Eager,
}

impl Mode {
    fn requested() -> Result<Self> {
        static MODE: LazyLock<Result<Mode>> =
            LazyLock::new(|| match &*env::var_os(VARIABLE).unwrap_or_default().to_string_lossy() {
                "" | "auto" => Ok(Mode::Automatic),
                "off" => Ok(Mode::Off),
                "eager" => Ok(Mode::Eager),
                other => Err(error!(
                    InvalidLaunch,
                    "{VARIABLE} is `{other}`; it takes `auto`, `off` or `eager`"
                )),
            });
        MODE.clone()
    }
}

/// The offset in the arguments and the mask of each specialisable one, up to [`MAX_ARGUMENTS`].
pub(super) fn specialisable_arguments(image: &Image) -> impl Iterator<Item = (u32, u64)> {
    image.specialisable.iter().take(MAX_ARGUMENTS).map_while(|bits| {
        let word = image.parameters.get(bits.parameter as usize)?;
        Some((word.checked_sub(LaunchHeader::SIZE)?, bits.mask))
    })
}

/// An executable for any arguments, and its specialisations.
pub(super) struct Specialiser {
    pub(super) general: Arc<Executable>,
    mode: Mode,
    /// The offset in the arguments and the mask of each specialisable one.
    arguments: Vec<(u32, u64)>,
    /// Those with the most constants are first.
    specialisations: Vec<Specialisation>,
    history: History,
    launches: u64,
}

struct Specialisation {
    pattern: Pattern,
    /// Empty until it is compiled, and `None` if that failed.
    executable: Arc<OnceLock<Option<Arc<Executable>>>>,
    /// The number of the last launch that it suited.
    last_use: u64,
}

impl Specialiser {
    pub(super) fn new(general: Executable) -> Result<Self> {
        let (mode, image) = (Mode::requested()?, general.image);
        let most = if mode == Mode::Off { 0 } else { MAX_ARGUMENTS };
        let arguments = specialisable_arguments(image).take(most);
        let (general, arguments) = (Arc::new(general), Vec::from_iter(arguments));
        let history = History::new(arguments.len());
        Ok(Self { general, mode, arguments, specialisations: Vec::new(), history, launches: 0 })
    }

    /// Counts a launch, starts any compilation that it shows to be worth while, and returns its executable.
    #[inline]
    pub(super) fn launch(&mut self, arguments: &[u8]) -> Result<Arc<Executable>> {
        if self.arguments.is_empty() {
            return Ok(Arc::clone(&self.general));
        }
        self.launches += 1;
        let (values, count) = (self.values(arguments), self.arguments.len());
        let mut complete = self.specialisations.iter().take_while(|it| it.pattern.len() == count);
        if !complete.any(|it| it.pattern.matches(&values)) {
            if self.mode == Mode::Eager && self.has_room() {
                self.add(Pattern::new(&values, count, |_| true))?;
            } else if self.history.observe(&values) {
                self.history
                    .take_patterns()
                    .into_iter()
                    .try_for_each(|pattern| self.add(pattern))?;
            }
        }
        Ok(self.best(&values))
    }

    /// Starts the compilations for a recording whose launches have these `arguments`, and returns whether
    /// any that suits one is unfinished. It replaces none, so that a program which records again and
    /// again with new values soon stops waiting.
    pub(super) fn record(&mut self, arguments: &[&[u8]]) -> Result<bool> {
        let launches: Vec<_> = arguments.iter().map(|it| self.values(it)).collect();
        let patterns = history::recurring([&launches; 2], self.arguments.len(), MAX_RECORDED);
        for &pattern in &patterns {
            if self.has_room() {
                self.add(pattern)?;
            }
        }
        let mut wanted = self.specialisations.iter().filter(|it| patterns.contains(&it.pattern));
        Ok(wanted.any(|it| it.executable.get().is_none()))
    }

    /// The most specialised executable for `arguments` that is compiled already.
    pub(super) fn ready(&mut self, arguments: &[u8]) -> Arc<Executable> {
        self.best(&self.values(arguments))
    }

    #[inline]
    fn best(&mut self, values: &Values) -> Arc<Executable> {
        for suitable in self.specialisations.iter_mut().filter(|it| it.pattern.matches(values)) {
            suitable.last_use = self.launches;
            if let Some(Some(executable)) = suitable.executable.get() {
                return Arc::clone(executable);
            }
        }
        Arc::clone(&self.general)
    }

    #[inline]
    fn values(&self, arguments: &[u8]) -> Values {
        let mut values = Values::default();
        for (value, &(offset, mask)) in values.iter_mut().zip(&self.arguments) {
            *value = read_argument(arguments, offset, 8) & mask;
        }
        values
    }

    fn has_room(&self) -> bool {
        self.specialisations.len() < MAX_SPECIALISATIONS
    }

    /// Drops the least recently used specialisation if there is no room, and it is idle.
    fn make_room(&mut self) -> bool {
        let uses = self.specialisations.iter().map(|it| it.last_use).zip(0..);
        if let Some((last_use, index)) = uses.min()
            && !self.has_room()
            && self.launches - last_use >= MIN_IDLE_LAUNCHES
        {
            self.specialisations.remove(index);
        }
        self.has_room()
    }

    /// Has `pattern` compiled, if it is new and there is room for it.
    #[cold]
    fn add(&mut self, pattern: Pattern) -> Result<()> {
        if self.specialisations.iter().any(|it| it.pattern == pattern) || !self.make_room() {
            return Ok(());
        }
        let bits = &self.general.image.specialisable;
        let known: Vec<_> =
            pattern.iter().map(|(index, value)| KnownBits { bits: bits[index], value }).collect();
        let executable = Arc::new(OnceLock::new());
        // A capture records compilations as they come, and its launch should not depend on their speed.
        if self.mode == Mode::Eager || capture::is_requested() {
            let _ = executable.set(Some(self.general.specialise(&known)?));
        } else if COMPILE_THREAD.prepare().is_ok() {
            let (general, result) = (Arc::downgrade(&self.general), Arc::downgrade(&executable));
            COMPILE_THREAD.run(Box::new(move || {
                let _driver_guard = thread_pool::driver_guard();
                // Either may have been evicted meanwhile.
                let Some((general, result)) = general.upgrade().zip(result.upgrade()) else {
                    return;
                };
                let failed = |error: &_| tracing::debug!(%error, "a kernel stays unspecialised");
                let _ = result.set(general.specialise(&known).inspect_err(failed).ok());
            }));
        }
        let place = self.specialisations.partition_point(|it| it.pattern.len() >= pattern.len());
        let new = Specialisation { pattern, executable, last_use: self.launches };
        self.specialisations.insert(place, new);
        Ok(())
    }
}

/// Waits for the compilations that have been started, but not for long.
pub(super) fn wait_briefly() {
    let (sender, receiver) = mpsc::channel::<()>();
    COMPILE_THREAD.run(Box::new(|| drop(sender)));
    let _ = receiver.recv_timeout(RECORDING_TIMEOUT);
}
