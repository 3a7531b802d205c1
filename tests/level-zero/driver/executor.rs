//! The mock device: a thread that runs commands, with kernels on the OpenCL CPU runtime.

use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{slice, thread};

use level_zero_sys::ZE_RESULT_ERROR_UNINITIALIZED;
use sycl_hal::abi::table::{Image, ImageFormat};
use sycl_hal::{Device, DeviceType, Kernel, KernelSource, Stream};

use crate::device::{GpuModel, TICKS_PER_SECOND, TIMESTAMP_BITS};
use crate::list::{Command, List, Work};
use crate::memory::pointer;
use crate::state::{CHANGED, CallError, CallResult, Handle, State};

/// How long an idle device takes to start, so that the host is well ahead of it.
const LATENCY: Duration = Duration::from_micros(300);

struct Runtime {
    device: Box<dyn Device>,
    max_groups: [u32; 3],
}

/// Its kernels can follow any address of this process, which is how they reach the driver's memory.
static RUNTIME: LazyLock<Option<Runtime>> = LazyLock::new(|| {
    let mut adapters = (sycl_backend_opencl::BACKEND.adapters)().ok()?.into_iter().flatten();
    let cpu = adapters.find(|adapter| adapter.info().device_type == DeviceType::Cpu)?;
    let device = cpu.open().ok()?;
    let mut stream = device.stream().ok()?;
    thread::spawn(move || serve(&mut *stream));
    Some(Runtime { device, max_groups: cpu.info().max_groups })
});

pub(crate) fn start() -> CallResult {
    RUNTIME.as_ref().map(drop).ok_or(CallError::Failed(ZE_RESULT_ERROR_UNINITIALIZED))
}

fn runtime() -> &'static Runtime {
    RUNTIME.as_ref().expect("the loader calls only a driver that has started")
}

pub(crate) fn max_groups() -> [u32; 3] {
    runtime().max_groups
}

/// Compiles a module that has no specialisation constants.
pub(crate) fn compile(
    code: &[u8],
    arguments: usize,
    group_size: [u32; 3],
) -> sycl_hal::Result<Box<dyn Kernel>> {
    let image = &Image::new(ImageFormat::SpirvKernel, code.into(), vec![0; arguments]);
    let source = KernelSource {
        name: "",
        image,
        group_size,
        local_bytes: 0,
        specialised: &[],
        known: &[],
        cache: None,
    };
    runtime().device.load(&source)
}

impl List {
    /// The commands that no earlier one of this list holds back.
    fn unblocked(&self) -> impl Iterator<Item = &Command> {
        let blocks = |command: &Command| self.in_order || matches!(command.work, Work::Barrier);
        let end = self.commands.iter().position(blocks).map_or(self.commands.len(), |at| at + 1);
        let waits_for_all = |it: &Command| matches!(it.work, Work::Barrier) && it.waits.is_empty();
        let before_end = self.commands.iter().take(end).enumerate();
        before_end.filter(move |&(at, it)| at == 0 || !waits_for_all(it)).map(|(_, it)| it)
    }
}

impl State {
    /// The latest command that may run, and its list.
    fn next(&self) -> Option<(Handle, Command)> {
        let lists = self.lists.iter();
        let unblocked =
            lists.flat_map(|(&handle, list)| list.unblocked().map(move |it| (handle, it)));
        let ready = unblocked.filter(|(_, it)| it.waits.iter().all(|at| self.events[at].signalled));
        ready.max_by_key(|(_, command)| command.number).map(|(list, it)| (list, it.clone()))
    }

    fn finish(&mut self, list: Handle, command: &Command) {
        if let Some(List { commands, .. }) = self.lists.get_mut(&list) {
            commands.retain(|other| other.number != command.number);
        }
        if let Some(event) = command.signal.and_then(|event| self.events.get_mut(&event)) {
            event.signalled = true;
            self.heap.set_accessible(false);
            CHANGED.notify_all();
        }
    }

    fn lose_device(&mut self) {
        self.lost = true;
        self.lists.values_mut().for_each(|list| list.commands.clear());
    }
}

fn serve(stream: &mut dyn Stream) -> ! {
    let epoch = Instant::now();
    loop {
        let mut state = State::lock();
        let Some((list, command)) = state.next() else {
            state.heap.set_accessible(false);
            drop(CHANGED.wait_while(state, |state| state.next().is_none()));
            thread::sleep(LATENCY);
            continue;
        };
        if !matches!(command.work, Work::Barrier) {
            state.heap.set_accessible(true);
        }
        drop(state);
        // SAFETY: its ranges were checked when it was appended, and cannot be freed until it has run.
        match unsafe { run(&command.work, stream, epoch) } {
            Ok(()) => State::lock().finish(list, &command),
            Err(_) => State::lock().lose_device(),
        }
    }
}

/// # Safety
/// The addresses in `work` are of live allocations, and device memory is accessible.
unsafe fn run(work: &Work, stream: &mut dyn Stream, epoch: Instant) -> sycl_hal::Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match *work {
            Work::Barrier => {}
            Work::Timestamp(to) => {
                let ticks = (epoch.elapsed().as_secs_f64() * TICKS_PER_SECOND as f64) as u64;
                // The bits above those that count may be anything.
                pointer(to).cast::<u64>().write(ticks | ticks << TIMESTAMP_BITS);
            }
            Work::Copy { .. } if GpuModel::get() == GpuModel::Failing => {
                return Err(sycl_hal::Error::Unavailable("this model fails".into()));
            }
            Work::Copy { from, to, bytes } => pointer(to).copy_from(pointer(from), bytes),
            Work::Fill { to, bytes, ref pattern } => {
                let tile = pattern.repeat(4096);
                for piece in slice::from_raw_parts_mut(pointer(to), bytes).chunks_mut(tile.len()) {
                    piece.copy_from_slice(&tile[..piece.len()]);
                }
            }
            Work::Launch { ref entry, groups, ref arguments, .. } => {
                stream.launch(&*entry.compiled, groups, arguments)?;
                stream.mark(false)?.wait()?;
            }
        }
    }
    Ok(())
}
