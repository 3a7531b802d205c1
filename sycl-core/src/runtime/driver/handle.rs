//! A back end's open device, and the conversion of its errors.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sycl_hal::Adapter;

use super::descriptor::DeviceDescriptor;
use super::{capture, time_limit};
use crate::error::Error;

/// The [`sycl_hal::Device`] that it dereferences to, and whether that has been lost.
pub(crate) struct Driver {
    device: &'static DeviceDescriptor,
    raw: Box<dyn sycl_hal::Device>,
    is_lost: AtomicBool,
    /// The error of the first failed wait. A driver need not repeat it, and may even report lost
    /// work as complete.
    wait_error: OnceLock<sycl_hal::Error>,
}

impl Driver {
    pub(crate) fn open(
        device: &'static DeviceDescriptor,
        adapter: &dyn Adapter,
    ) -> sycl_hal::Result<Self> {
        let raw = capture::if_requested(device, adapter.open()?);
        Ok(Self { device, raw, is_lost: AtomicBool::new(false), wait_error: OnceLock::new() })
    }

    #[inline]
    pub(crate) fn device(&self) -> &'static DeviceDescriptor {
        self.device
    }

    /// Converts a back end's error into one that names the operation and the device.
    #[inline]
    pub(crate) fn error_during(
        &self,
        during: impl fmt::Display,
    ) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| Error::from_backend(format_args!("{during} on {}", self.device), &cause)
    }

    /// As [`error_during`](Self::error_during), and marks the device as lost. For waits and
    /// transfers.
    #[inline]
    pub(crate) fn lost_during(&self, during: &'static str) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| {
            let is_lost = matches!(cause, sycl_hal::Error::Driver { .. });
            self.is_lost.fetch_or(is_lost, Ordering::Relaxed);
            let error = self.error_during(during)(cause);
            match time_limit::explanation(&self.device.info).filter(|_| is_lost) {
                Some(limit) => Error::new(error.kind(), format_args!("{error}\n{limit}")),
                None => error,
            }
        }
    }

    /// Whether the device is lost. Buffers then use other copies if they can, but its queues still
    /// submit.
    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// Waits for a marker or polls it. After one driver error, every later query gives that error.
    pub(crate) fn query_marker<T>(
        &self,
        query: impl FnOnce() -> sycl_hal::Result<T>,
    ) -> sycl_hal::Result<T> {
        if let Some(error) = self.wait_error.get() {
            return Err(error.clone());
        }
        query().inspect_err(|cause| {
            if matches!(cause, sycl_hal::Error::Driver { .. }) {
                self.wait_error.get_or_init(|| cause.clone());
            }
        })
    }
}

impl Deref for Driver {
    type Target = dyn sycl_hal::Device;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &*self.raw
    }
}
