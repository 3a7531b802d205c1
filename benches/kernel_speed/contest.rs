//! Runs a workload on the peer and on our devices, and checks what each computed.

use std::fmt;
use std::time::Duration;

use sycl::BackendKind;
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method, Run, Time, check};

use crate::opencl;
use crate::peer::Peer;
use crate::workload::{Form, Targets, Work, Workload};

pub(crate) struct Contest {
    pub(crate) peer: Option<Peer>,
    opencl: Option<opencl::Peer>,
    pub(crate) queues: Vec<Queue>,
    small: bool,
}

/// Who ran a kernel.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Runner {
    Peer,
    OpenClPeer,
    Backend(BackendKind),
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peer => f.write_str("CUDA C++"),
            Self::OpenClPeer => f.write_str("OpenCL C"),
            Self::Backend(backend) => write!(f, "Rust on {backend}"),
        }
    }
}

pub(crate) struct Outcome {
    pub(crate) work: Work,
    pub(crate) targets: Targets,
    pub(crate) entries: Vec<Entry>,
}

pub(crate) struct Entry {
    pub(crate) runner: Runner,
    pub(crate) form: Form,
    /// A kernel whose result is wrong has no time.
    pub(crate) time: Result<Time>,
}

impl Contest {
    pub(crate) fn small() -> Result<Self> {
        Ok(Self { peer: None, opencl: None, queues: vec![Queue::new()?], small: true })
    }

    /// The first CUDA device under both back ends, or without one, the default device.
    pub(crate) fn full() -> Result<Self> {
        let devices = Device::all();
        let of = |backend| devices.iter().filter(move |device| device.backend() == backend);
        let Some(cuda) = of(BackendKind::Cuda).next() else {
            warn_of_absence("there is no CUDA device, so nothing is compared with CUDA C++");
            return Ok(Self { small: false, ..Self::small()? });
        };
        let mut queues = vec![Queue::on(cuda)?];
        match of(BackendKind::Vulkan).find(|device| device.name() == cuda.name()) {
            Some(vulkan) => queues.push(Queue::on(vulkan)?),
            None => warn_of_absence(&format!("no Vulkan driver offers {}", cuda.name())),
        }
        Ok(Self { peer: Some(Peer::open()?), opencl: None, queues, small: false })
    }

    /// The best OpenCL device.
    pub(crate) fn opencl() -> Result<Self> {
        let device = Device::select("opencl")?;
        let opencl = Some(opencl::Peer::open(device.name())?);
        Ok(Self { peer: None, opencl, queues: vec![Queue::on(&device)?], small: false })
    }

    /// The size that this contest runs.
    pub(crate) fn size<S>(&self, full: S, small: S) -> S {
        if self.small { small } else { full }
    }

    pub(crate) fn run<T: Number, E: Extent>(&self, workload: Workload<'_, T, E>) -> Outcome {
        let Workload { work, targets, inputs, output, expected, kernels, peer: kernel } = workload;
        let inputs: Vec<_> = inputs.iter().map(|input| &input.values[..]).collect();
        // SAFETY: each workload describes its own peer, and passes it the sizes of its inputs.
        let prepare = |peer: &Peer| unsafe { peer.prepare(&kernel, &inputs, expected.len()) };
        let peer_entry = |time| Entry { runner: Runner::Peer, form: Form::Plain, time };
        let mut entries = Vec::new();
        let peer = self.peer.as_ref().map(prepare).transpose().unwrap_or_else(|error| {
            entries.push(peer_entry(Err(error)));
            None
        });
        // SAFETY: as above. A full contest's sizes are multiples of its groups.
        let twin =
            self.opencl.as_ref().map(|it| unsafe { it.prepare(&kernel, &inputs, expected.len()) });
        let twin_entry = |time| Entry { runner: Runner::OpenClPeer, form: Form::Plain, time };
        let twin = twin.transpose().unwrap_or_else(|error| {
            entries.push(twin_entry(Err(error)));
            None
        });
        let mut ours = Vec::new();
        for queue in &self.queues {
            for &(form, submit) in kernels {
                ours.push((form, Run { queue, submit, output: Buffer::zeroed(output) }));
            }
        }

        let launchers = peer.iter().map(|run| run as &dyn Launcher);
        let launchers = launchers.chain(twin.iter().map(|run| run as _));
        let launchers: Vec<_> = launchers.chain(ours.iter().map(|(_, run)| run as _)).collect();
        let method = self.size(
            Method {
                batch: Duration::from_millis(40),
                rounds: if twin.is_some() { 31 } else { 7 },
            },
            Method { batch: Duration::ZERO, rounds: 1 },
        );
        let mut times = method.race(&launchers).into_iter();

        for (run, time) in peer.iter().zip(&mut times) {
            let time = time.and_then(|time| check(&run.output(expected.len())?, &expected, time));
            entries.push(peer_entry(time));
        }
        for (run, time) in twin.iter().zip(&mut times) {
            let time = time.and_then(|time| check(&run.output(expected.len())?, &expected, time));
            entries.push(twin_entry(time));
        }
        for (&(form, ref run), time) in ours.iter().zip(times) {
            let time = time.and_then(|time| check(&run.output.to_vec()?, &expected, time));
            let runner = Runner::Backend(run.queue.device().backend());
            entries.push(Entry { runner, form, time });
        }
        Outcome { work, targets, entries }
    }
}

fn warn_of_absence(warning: &str) {
    eprintln!("warning: {warning}");
    for reason in Device::unavailable() {
        eprintln!("  {reason}");
    }
}
