//! What became of an image, and the sum of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outcome {
    Compiled,
    /// A launch would be refused, for the lack that this names.
    Refused(String),
    /// The compiler gave an error, crashed or took too long.
    Failed(String),
}

impl Outcome {
    pub(crate) fn too_little_local_memory() -> Self {
        Self::Refused("local-memory".into())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compiled => f.write_str("compiled"),
            Self::Refused(lack) => write!(f, "refused ({lack})"),
            Self::Failed(reason) => write!(f, "FAILED ({reason})"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    compiled: usize,
    refused: BTreeMap<String, usize>,
    pub(crate) failed: usize,
    /// Images that an earlier run has compiled.
    pub(crate) seen: usize,
    /// Images for which no time was left.
    pub(crate) left: usize,
    slowest: Duration,
}

impl Summary {
    pub(crate) fn add(&mut self, outcome: &Outcome, images: usize, time: Duration) {
        self.slowest = self.slowest.max(time);
        *match outcome {
            Outcome::Compiled => &mut self.compiled,
            Outcome::Refused(lack) => self.refused.entry(lack.clone()).or_default(),
            Outcome::Failed(_) => &mut self.failed,
        } += images;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} compiled, {} failed", self.compiled, self.failed)?;
        for (lack, count) in &self.refused {
            write!(f, ", {count} refused for {lack}")?;
        }
        for (count, what) in [(self.seen, "compiled earlier"), (self.left, "not tried")] {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        write!(f, "; the slowest took {:.1?}", self.slowest)
    }
}
