//! Keeps the events and staging memory of unfinished commands alive, since the driver counts no
//! references.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use sycl_hal::{Marker, Result};

use crate::event::Event;

type Resources = Vec<Arc<dyn Send + Sync>>;

#[derive(Default)]
pub(super) struct InFlightResources {
    /// What the commands since the last marker use.
    recent: Resources,
    /// Each marker that may not be reached, with what the commands before it use. Oldest first.
    marked: VecDeque<(Arc<Event>, Resources)>,
}

impl InFlightResources {
    /// Keeps `resource` until the next marker is reached.
    pub(super) fn keep(&mut self, resource: &Arc<impl Send + Sync + 'static>) {
        self.recent.push(resource.clone());
    }

    /// Takes note of a marker that follows all commands so far.
    pub(super) fn mark(&mut self, marker: &Arc<Event>) {
        self.marked.push_back((marker.clone(), mem::take(&mut self.recent)));
    }

    /// Drops the resources of finished commands.
    pub(super) fn release(&mut self) -> Result<()> {
        while self.marked.front().map_or(Ok(false), |(marker, _)| marker.is_reached())? {
            self.marked.pop_front();
        }
        Ok(())
    }

    /// The first marker that may not be reached.
    pub(super) fn oldest(&self) -> Option<Arc<Event>> {
        self.marked.front().map(|(marker, _)| marker.clone())
    }
}
