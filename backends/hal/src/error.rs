//! What a back end can report.

/// A result whose error comes from a back end.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure below the runtime. The runtime adds the device and the kernel.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The driver is absent, too old or lacks something that every kernel needs. From
    /// [`Device::load`](crate::Device::load): it is known to lack something that this kernel needs.
    #[error("{0}")]
    Unavailable(String),
    /// The device, or the host on its behalf, has no room.
    #[error("out of memory in {call} ({code}): use fewer or smaller buffers")]
    OutOfMemory {
        /// The driver's function.
        call: &'static str,
        /// The name of its error code, or what else showed it.
        code: String,
    },
    /// The device has no room for a kernel's private memory.
    #[error(
        "out of memory in {call} ({code}): each work-item has {bytes} bytes of variables and stack, which \
         the driver reserves for as many as the device can run at once, however small the launch. Keep \
         large arrays in a buffer, or free some of the device's memory"
    )]
    OutOfPrivateMemory {
        /// The driver's function.
        call: &'static str,
        /// The name of its error code.
        code: String,
        /// What one work-item has.
        bytes: u64,
    },
    /// The driver would not compile an image.
    #[error("the driver refused the image ({code}){}{log}", if log.is_empty() { "" } else { ":\n" })]
    Build {
        /// The name of the driver's error code.
        code: String,
        /// What its compiler said.
        log: String,
    },
    /// Any other answer from the driver.
    #[error("{call} failed with {code}: {advice}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// The name of its error code.
        code: String,
        /// The likely cause and what to do about it.
        advice: &'static str,
    },
}
