//! `Recording`: commands that are recorded once and replayed many times, like a CUDA graph.

use std::fmt;
use std::sync::Arc;

use crate::fork::LeakedInChild;
use crate::runtime::RecordedCommands;

/// A sequence of commands from [`Queue::record`](crate::Queue::record), which
/// [`Handler::replay`](crate::Handler::replay) runs as one command. Clones are the same recording.
///
/// It keeps its buffers alive, and each replay sees their contents of that time. Those that were made
/// while it was recorded are first reset. All that its kernels captured by value stays as it was recorded.
#[derive(Clone)]
#[must_use = "a recording runs nothing until it is replayed"]
pub struct Recording(pub(crate) LeakedInChild<Arc<RecordedCommands>>);

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.0.context.device();
        f.debug_struct("Recording")
            .field("device", &format_args!("{device}"))
            .finish_non_exhaustive()
    }
}
