//! Building blocks that know nothing of devices: submission indices and vector clocks, an interval map,
//! thread pools, raw bytes, and the catching of panics.

mod bytes;
mod clock;
mod range_map;
mod strided_range;
pub(super) mod thread_pool;
mod unwind;

pub(crate) use self::bytes::{Bytes, freeze, freeze_into, frozen_bytes, repeat, repeated_word};
pub(crate) use self::clock::{
    AtomicVectorClock, DOWNLOAD_STREAM, KERNEL_STREAMS, STREAMS, SubmissionIndex, UPLOAD_STREAM,
    VectorClock,
};
pub(crate) use self::range_map::RangeMap;
pub(crate) use self::strided_range::StridedRange;
pub(crate) use self::thread_pool::{
    CALLBACK_THREADS, COMPILE_THREAD, ISSUE_THREADS, Job, TASK_THREADS, TRANSFER_THREADS,
    ThreadPool,
};
pub(crate) use self::unwind::{catch_task_failure, ignore_panic};
