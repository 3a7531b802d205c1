//! Reads a few words of device memory without waiting for a semaphore.
//!
//! A shader copies the words to a *mailbox* in mapped memory, which the host polls. Vulkan does not say
//! in which order such stores arrive. So each 32-bit store has half a word and a flag, and the host needs
//! no order: it waits until all flags are set. If they are slow to come, it sleeps on the semaphore.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use spirv::{BuiltIn, Op};
use sycl_hal::abi::features::DeviceFeatures;
use sycl_hal::{Allocation, MAX_PEEKED_WORDS, Marker, Peek, Result};

use super::marker::BatchEnd;
use super::submit_thread::SubmitThread;
use crate::device::Context;
use crate::kernel::VulkanKernel;
use crate::memory::{Buffer, Placement};
use crate::recording;
use crate::spirv_builder::{self, Module};

/// Work-item `i` stores half `i % 2` of word `i / 2`.
const HALVES: usize = 2 * MAX_PEEKED_WORDS;
const GROUP_SIZE: [u32; 3] = [HALVES as u32, 1, 1];

const ARRIVED: u32 = 1 << 16;

type Mailbox = [AtomicU32; HALVES];

/// The shader, and the mailboxes that are not in use.
pub(super) struct Peeker {
    context: Arc<Context>,
    kernel: VulkanKernel,
    mailboxes: Mutex<Vec<Buffer>>,
}

pub(super) struct PendingPeek {
    peeker: Arc<Peeker>,
    submitter: Arc<SubmitThread>,
    /// `None` only while it is dropped.
    mailbox: Option<Buffer>,
    batch: u64,
    has_arrived: bool,
}

impl Peeker {
    pub(super) fn new(context: &Arc<Context>) -> Result<Arc<Self>> {
        let kernel =
            spirv_builder::load(context, &assemble(), DeviceFeatures::default(), GROUP_SIZE)?;
        Ok(Arc::new(Self { context: context.clone(), kernel, mailboxes: Mutex::default() }))
    }

    /// # Safety
    /// As for [`Stream::peek`](sycl_hal::Stream::peek), and the stream keeps `self` until it has
    /// finished.
    pub(super) unsafe fn start(
        self: &Arc<Self>,
        submitter: &Arc<SubmitThread>,
        addresses: &[u64],
    ) -> Result<PendingPeek> {
        let spare = self.mailboxes.lock().pop();
        let new = || Buffer::new(&self.context, size_of::<Mailbox>() as u64, Placement::Host);
        let mailbox = spare.map_or_else(new, Ok)?;
        halves(&mailbox).iter().for_each(|half| half.store(0, Ordering::Relaxed));
        let mut parameters = [addresses[0]; 1 + MAX_PEEKED_WORDS];
        parameters[0] = mailbox.address();
        parameters[1..][..addresses.len()].copy_from_slice(addresses);
        // SAFETY: the caller vouches for the addresses, and the mailbox has room for every item.
        let batch = submitter.record_and_flush(|device, commands| unsafe {
            recording::dispatch(device, commands, &self.kernel.pipeline, [1; 3], &parameters);
        })?;
        let (peeker, submitter) = (self.clone(), submitter.clone());
        Ok(PendingPeek { peeker, submitter, mailbox: Some(mailbox), batch, has_arrived: false })
    }
}

impl Peek for PendingPeek {
    fn marker(&self) -> Arc<dyn Marker> {
        Arc::new(BatchEnd::Open { submitter: self.submitter.clone(), batch: self.batch })
    }

    fn wait(mut self: Box<Self>) -> Result<[u32; MAX_PEEKED_WORDS]> {
        let halves = halves(self.mailbox.as_ref().expect("it is not dropped"));
        let half = |index: usize| halves[index].load(Ordering::Relaxed);
        let has_arrived = || Ok((0..HALVES).all(|index| half(index) & ARRIVED != 0));
        if !self.submitter.timeline.poll(has_arrived)? {
            self.submitter.sleep_until(self.batch)?;
        }
        let words = std::array::from_fn(|word| half(2 * word) & 0xffff | half(2 * word + 1) << 16);
        self.has_arrived = true;
        Ok(words)
    }
}

impl Drop for PendingPeek {
    fn drop(&mut self) {
        if !self.has_arrived {
            // If this fails, the device is lost and writes nothing more.
            let _ = self.submitter.wait(self.batch);
        }
        self.peeker.mailboxes.lock().extend(self.mailbox.take());
    }
}

fn halves(mailbox: &Buffer) -> &Mailbox {
    // SAFETY: the buffer is mapped, aligned and of this size, and any bits are valid.
    unsafe { &*mailbox.mapping().cast() }
}

/// The shader. Its parameters are the addresses of the mailbox and of each word.
fn assemble() -> Vec<u32> {
    let mut m = Module::new();
    let (word, long, boolean) = (m.integer(32), m.integer(64), m.ty(Op::TypeBool, &[]));
    let [mailbox, mut address, others @ ..] = m.parameters::<{ 1 + MAX_PEEKED_WORDS }>();
    let item = m.input(BuiltIn::LocalInvocationIndex);
    // An index into push constants would have to be uniform.
    for (index, other) in (1..).zip(others) {
        let first_item = m.word(2 * index);
        let is_later = m.compute(Op::UGreaterThanEqual, boolean, &[item, first_item]);
        address = m.compute(Op::Select, long, &[is_later, other, address]);
    }
    let [one, four, sixteen, arrived] = [1, 4, 16, ARRIVED].map(|value| m.word(value));
    let source = m.pointer(word, address, 0);
    let value = m.load(word, source, 4);
    let which = m.compute(Op::BitwiseAnd, word, &[item, one]);
    let shift = m.compute(Op::IMul, word, &[which, sixteen]);
    // The flag overwrites a bit of the other half, and the host ignores the rest of that.
    let half = m.compute(Op::ShiftRightLogical, word, &[value, shift]);
    let flagged = m.compute(Op::BitwiseOr, word, &[half, arrived]);
    let offset = m.compute(Op::IMul, word, &[item, four]);
    let place = m.offset(mailbox, offset);
    let place = m.pointer(word, place, 0);
    m.store(place, flagged, 4);
    m.finish(GROUP_SIZE)
}
