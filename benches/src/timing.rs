//! The timing method of every benchmark, for our kernels and for the baselines alike.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use sycl::prelude::*;

use crate::Result;
use crate::numbers::Number;

/// A kernel that is ready to run, with its data on its device.
pub trait Launcher {
    /// Launches it `count` times, back to back, and waits for the last.
    fn run(&self, count: u32) -> Result<()>;
}

/// Submits one kernel, which writes the whole of the buffer.
pub type Submit<'a, T, E> = &'a dyn Fn(&Queue, &Buffer<T, E>) -> sycl::Result<Event>;

/// One of our kernels on one device.
pub struct Run<'a, T, E> {
    /// The device's queue.
    pub queue: &'a Queue,
    /// The kernel.
    pub submit: Submit<'a, T, E>,
    /// What it writes.
    pub output: Buffer<T, E>,
}

impl<T, E> Launcher for Run<'_, T, E> {
    fn run(&self, count: u32) -> Result<()> {
        for _ in 0..count {
            (self.submit)(self.queue, &self.output)?;
        }
        Ok(self.queue.wait()?)
    }
}

/// The time since some fixed moment.
pub type Clock = fn() -> Duration;

/// The time that has passed.
pub fn wall_time() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// The time that all threads of this process have run.
pub fn processor_time() -> Duration {
    ProcessTime::now().as_duration()
}

/// How long and how often launchers are timed.
#[derive(Clone, Copy)]
pub struct Method {
    /// About how long each batch of launches lasts.
    pub batch: Duration,
    /// Odd, so that one round is the median.
    pub rounds: usize,
}

/// The seconds that one launch takes.
#[derive(Clone, Copy)]
pub struct Time {
    /// In the median round.
    pub median: f64,
    /// In the fastest round.
    pub best: f64,
    /// From the fastest round to the slowest, as a share of the median.
    pub spread: f64,
}

impl Method {
    /// Times the launchers in turn, round after round, so that a drift of the clocks or the temperature
    /// falls on all alike. One that fails drops out, and the rest go on.
    pub fn measure(self, launchers: &[&dyn Launcher]) -> Vec<Result<Time>> {
        self.measure_by(wall_time, launchers)
    }

    /// As [`measure`](Self::measure), by any clock.
    pub fn measure_by(self, clock: Clock, launchers: &[&dyn Launcher]) -> Vec<Result<Time>> {
        let start = |&launcher| Ok((self.warm_up(clock, launcher)?, Vec::new()));
        let mut lanes: Vec<Result<(u32, Vec<f64>)>> = launchers.iter().map(start).collect();
        for _ in 0..self.rounds {
            for (lane, &launcher) in lanes.iter_mut().zip(launchers) {
                let Ok((count, samples)) = lane else { continue };
                match seconds_per_launch(clock, launcher, *count) {
                    Ok(sample) => samples.push(sample),
                    Err(error) => *lane = Err(error),
                }
            }
        }
        lanes.into_iter().map(|lane| Ok(Time::of(lane?.1))).collect()
    }

    /// Returns how many launches fill a batch.
    fn warm_up(self, clock: Clock, launcher: &dyn Launcher) -> Result<u32> {
        // The first launch compiles the kernel and moves its data.
        launcher.run(1)?;
        let (batch, mut count) = (self.batch.as_secs_f64(), 1);
        loop {
            let seconds = seconds_per_launch(clock, launcher, count)?;
            if seconds * f64::from(count) >= batch / 4.0 {
                return Ok((batch / seconds) as u32 + 1);
            }
            count *= 4;
        }
    }
}

fn seconds_per_launch(clock: Clock, launcher: &dyn Launcher, count: u32) -> Result<f64> {
    let start = clock();
    launcher.run(count)?;
    Ok((clock() - start).as_secs_f64() / f64::from(count))
}

impl Time {
    fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let median = samples[samples.len() / 2];
        Self {
            median,
            best: samples[0],
            spread: (samples[samples.len() - 1] - samples[0]) / median,
        }
    }
}

/// Returns `time` if the output is right, and otherwise an error.
pub fn check<T: Number>(output: &[T], expected: &[T], time: Time) -> Result<Time> {
    match (0..expected.len()).find(|&i| output[i] != expected[i]) {
        Some(i) => Err(format!("element {i} is {:?}, not {:?}", output[i], expected[i]).into()),
        None => Ok(time),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_the_median_and_the_range() {
        let time = Time::of(vec![9.0, 1.0, 4.0, 2.0, 5.0]);
        assert_eq!((time.median, time.spread), (4.0, 2.0));
    }

    #[test]
    fn a_wrong_element_makes_the_time_an_error() {
        let time = Time { median: 1.0, best: 1.0, spread: 0.0 };
        let error = check(&[1.0, f32::NAN], &[1.0, 2.0], time).err().unwrap();
        assert_eq!(error.to_string(), "element 1 is NaN, not 2.0");
    }
}
