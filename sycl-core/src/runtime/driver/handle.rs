//! A back end's open device, and the conversion of its errors.

use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sycl_hal::Adapter;

use super::capture;
use super::descriptor::DeviceDescriptor;
use crate::error::Error;

/// The [`sycl_hal::Device`] that it dereferences to, and whether that has been lost.
pub(crate) struct Driver {
    device: &'static DeviceDescriptor,
    raw: Box<dyn sycl_hal::Device>,
    is_lost: AtomicBool,
    /// Why a wait failed. A driver need not say so twice, and may even call lost work done.
    broken_wait: OnceLock<sycl_hal::Error>,
}

impl Driver {
    pub(crate) fn open(
        device: &'static DeviceDescriptor,
        adapter: &dyn Adapter,
    ) -> sycl_hal::Result<Self> {
        let raw = capture::if_requested(device, adapter.open()?);
        Ok(Self { device, raw, is_lost: AtomicBool::new(false), broken_wait: OnceLock::new() })
    }

    #[inline]
    pub(crate) fn device(&self) -> &'static DeviceDescriptor {
        self.device
    }

    /// Turns a back end's error into one that says what was being done, and where.
    #[inline]
    pub(crate) fn failed(&self, during: impl fmt::Display) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| Error::from_backend(format_args!("{during} on {}", self.device), &cause)
    }

    /// As [`failed`](Self::failed), for a wait or a transfer, whose failure is taken to mean a lost device.
    #[inline]
    pub(crate) fn lost(&self, during: &'static str) -> impl Fn(sycl_hal::Error) -> Error {
        move |cause| {
            if matches!(cause, sycl_hal::Error::Driver { .. }) {
                self.is_lost.store(true, Ordering::Relaxed);
            }
            self.failed(during)(cause)
        }
    }

    /// Whether buffers should avoid it where they have a choice. It is still given its own commands.
    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// Puts a question to a marker. After a driver has failed one, none is trusted.
    pub(crate) fn ask<T>(
        &self,
        question: impl FnOnce() -> sycl_hal::Result<T>,
    ) -> sycl_hal::Result<T> {
        if let Some(error) = self.broken_wait.get() {
            return Err(error.clone());
        }
        question().inspect_err(|cause| {
            if matches!(cause, sycl_hal::Error::Driver { .. }) {
                self.broken_wait.get_or_init(|| cause.clone());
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
