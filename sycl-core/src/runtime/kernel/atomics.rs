//! Refuses a launch that would use atomics on host or shared memory, on a device that has none
//! there.

use sycl_abi::launch::read_argument;
use sycl_abi::table::{AtomicBuffers, Kernel};

use super::requirements::describe_kernel;
use crate::error::{Result, error};
use crate::runtime::buffer::Access;
use crate::runtime::device::Context;
use crate::runtime::memory::UsmKind;

/// The buffers on which a kernel uses atomics, to be checked at each launch.
#[derive(Clone)]
pub(crate) struct AtomicsCheck {
    buffers: &'static AtomicBuffers,
    kernel: &'static Kernel,
}

impl AtomicsCheck {
    /// `None` if no launch can be refused, as on most devices.
    pub(crate) fn new(
        context: &Context,
        kernel: &'static Kernel,
        buffers: &'static AtomicBuffers,
    ) -> Option<Self> {
        let lacks_some =
            !has_atomics(context, UsmKind::Host) || !has_atomics(context, UsmKind::Shared);
        (lacks_some && *buffers != AtomicBuffers::default()).then_some(Self { buffers, kernel })
    }

    #[cold]
    pub(crate) fn run(
        &self,
        context: &Context,
        arguments: &[u8],
        accesses: &[Access],
    ) -> Result<()> {
        for Access { storage, range, .. } in accesses.iter().filter(|it| it.mode.writes()) {
            let memory = storage.replica_on(context).1;
            if range.is_empty() || has_atomics(context, memory.kind) {
                continue;
            }
            let addresses = memory.address + range.start as u64..memory.address + range.end as u64;
            let is_inside =
                |&offset: &u32| addresses.contains(&read_argument(arguments, offset, 8));
            let uses = match self.buffers {
                AtomicBuffers::Only(offsets) if !offsets.iter().any(is_inside) => continue,
                AtomicBuffers::Only(_) => "uses",
                AtomicBuffers::Any => "may use",
            };
            let kind = if memory.kind == UsmKind::Host { "Usm::host" } else { "Usm::shared" };
            return Err(error!(
                Unsupported,
                "{} {uses} atomic operations on a `{kind}`, and {} has none in such memory: \
                 use a `Buffer` or a `Usm::device`",
                describe_kernel(self.kernel),
                context.device()
            ));
        }
        Ok(())
    }
}

fn has_atomics(context: &Context, kind: UsmKind) -> bool {
    match kind {
        UsmKind::Device => true,
        UsmKind::Host => context.driver().has_mapped_atomics(),
        UsmKind::Shared => context.driver().has_shared_atomics(),
    }
}
