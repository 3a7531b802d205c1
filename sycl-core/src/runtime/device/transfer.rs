//! Blocking copies and fills of device memory, on staging streams.

use std::ops::Range;

use super::memory::DeviceMemory;
use crate::error::Result;
use crate::runtime::memory::{Direction, StagingStream};

/// For each method: the range is within the memory, the host's side is valid for as many bytes, and no
/// unfinished work writes the source or uses the target.
impl DeviceMemory {
    pub(crate) unsafe fn upload_blocking(
        &self,
        range: &Range<usize>,
        from: *const u8,
    ) -> Result<()> {
        self.context
            .driver()
            .note_host_write(self.address + range.start as u64, range.len() as u64);
        // SAFETY: the caller's promise; an upload only reads the host's side.
        unsafe { self.transfer(Direction::ToDevice, range, from.cast_mut()) }
            .map_err(self.context.driver().lost_during("an upload"))
    }

    pub(crate) unsafe fn download_blocking(&self, range: &Range<usize>, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer(Direction::ToHost, range, to) }
            .map_err(self.context.driver().lost_during("a download"))
    }

    /// Copies the same range from another device's memory. Returns false if there is no direct
    /// path.
    pub(crate) unsafe fn copy_from_peer(&self, other: &Self, range: &Range<usize>) -> Result<bool> {
        let (context, bytes) = (self.context, range.len() as u64);
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(from) = other.on_host() {
                self.upload_blocking(range, from.add(range.start))?;
            } else if let Some(to) = self.on_host() {
                other.download_blocking(range, to.add(range.start))?;
            } else if bytes != 0 && context.driver().can_access_peer(&**other.context.driver()) {
                let (from, to) = (other.at(range.start), self.at(range.start));
                context
                    .staging()
                    .copy_from_peer(context.driver(), from, to, bytes)
                    .map_err(context.driver().error_during("a copy from a peer"))?;
            } else {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Sets all of it to zero.
    pub(crate) unsafe fn zero(&self) -> Result<()> {
        if let Some(start) = self.on_host() {
            self.context.driver().note_host_write(self.address, self.bytes as u64);
            // SAFETY: the caller's promise.
            unsafe { start.write_bytes(0, self.bytes) };
            return Ok(());
        }
        let fill = |staging: &mut StagingStream| {
            // SAFETY: the caller's promise, and the fill is waited for.
            let filled = unsafe { self.fill(&mut *staging.raw, &(0..self.bytes), &[0]) };
            staging.synchronise().map(|()| filled)
        };
        let driver = self.context.driver();
        self.context.staging().with_stream(driver, fill).map_err(driver.error_during("a fill"))?
    }

    unsafe fn transfer(
        &self,
        direction: Direction,
        range: &Range<usize>,
        host: *mut u8,
    ) -> sycl_hal::Result<()> {
        let (context, place) = (self.context, self.at(range.start));
        // SAFETY: the caller's promise.
        unsafe { context.staging().transfer(context.driver(), direction, place, host, range.len()) }
    }
}
