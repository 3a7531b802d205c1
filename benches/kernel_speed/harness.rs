//! Runs a workload on the baseline and on our devices, and checks what each computed.

use std::fmt;
use std::time::Duration;

use sycl::BackendKind;
use sycl::prelude::*;
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method, Run, Time, check};
use sycl_benches::{Result, selection};

use crate::cuda::Baseline;
use crate::opencl;
use crate::workload::{Form, Targets, Work, Workload};

pub(crate) struct Harness {
    pub(crate) baseline: Option<Baseline>,
    opencl: Option<opencl::Baseline>,
    pub(crate) queues: Vec<Queue>,
    small: bool,
}

/// Which code was timed: a baseline, or our kernel on a back end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Implementation {
    CudaBaseline,
    OpenClBaseline,
    Backend(BackendKind),
}

impl fmt::Display for Implementation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CudaBaseline => f.write_str("CUDA C++"),
            Self::OpenClBaseline => f.write_str("OpenCL C"),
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
    pub(crate) implementation: Implementation,
    pub(crate) form: Form,
    /// A kernel whose result is wrong has no time.
    pub(crate) time: Result<Time>,
}

impl Harness {
    pub(crate) fn small() -> Result<Self> {
        Ok(Self { baseline: None, opencl: None, queues: vec![Queue::new()?], small: true })
    }

    /// The first CUDA device under both back ends, or without one, the default device.
    pub(crate) fn full() -> Result<Self> {
        let Some(queues) = selection::nvidia_queues()? else {
            selection::warn_of_absence(
                "there is no CUDA device, so nothing is compared with CUDA C++",
            );
            return Ok(Self { small: false, ..Self::small()? });
        };
        Ok(Self { baseline: Some(Baseline::open()?), opencl: None, queues, small: false })
    }

    /// The best OpenCL device.
    pub(crate) fn opencl() -> Result<Self> {
        let device = Device::select("opencl")?;
        let opencl = Some(opencl::Baseline::open(device.name())?);
        Ok(Self { baseline: None, opencl, queues: vec![Queue::on(&device)?], small: false })
    }

    /// The size that this harness runs.
    pub(crate) fn size<S>(&self, full: S, small: S) -> S {
        if self.small { small } else { full }
    }

    pub(crate) fn run<T: Number, E: Extent>(&self, workload: Workload<'_, T, E>) -> Outcome {
        let Workload { work, targets, inputs, output, expected, kernels, baseline: kernel } =
            workload;
        let inputs: Vec<_> = inputs.iter().map(|input| &input.values[..]).collect();
        // SAFETY: each workload describes its own baseline, and passes it the sizes of its inputs.
        let prepare =
            |baseline: &Baseline| unsafe { baseline.prepare(&kernel, &inputs, expected.len()) };
        let baseline_entry =
            |time| Entry { implementation: Implementation::CudaBaseline, form: Form::Plain, time };
        let mut entries = Vec::new();
        let baseline = self.baseline.as_ref().map(prepare).transpose().unwrap_or_else(|error| {
            entries.push(baseline_entry(Err(error)));
            None
        });
        // SAFETY: as above. A full harness's sizes are multiples of its groups.
        let opencl =
            self.opencl.as_ref().map(|it| unsafe { it.prepare(&kernel, &inputs, expected.len()) });
        let opencl_entry = |time| Entry {
            implementation: Implementation::OpenClBaseline,
            form: Form::Plain,
            time,
        };
        let opencl = opencl.transpose().unwrap_or_else(|error| {
            entries.push(opencl_entry(Err(error)));
            None
        });
        let mut ours = Vec::new();
        for queue in &self.queues {
            for &(form, submit) in kernels {
                ours.push((form, Run { queue, submit, output: Buffer::zeroed(output) }));
            }
        }

        let launchers = baseline.iter().map(|run| run as &dyn Launcher);
        let launchers = launchers.chain(opencl.iter().map(|run| run as _));
        let launchers: Vec<_> = launchers.chain(ours.iter().map(|(_, run)| run as _)).collect();
        let method = self.size(
            Method {
                batch: Duration::from_millis(40),
                rounds: if opencl.is_some() { 31 } else { 7 },
            },
            Method { batch: Duration::ZERO, rounds: 1 },
        );
        let mut times = method.measure(&launchers).into_iter();

        for (run, time) in baseline.iter().zip(&mut times) {
            let time = time.and_then(|time| check(&run.output(expected.len())?, &expected, time));
            entries.push(baseline_entry(time));
        }
        for (run, time) in opencl.iter().zip(&mut times) {
            let time = time.and_then(|time| check(&run.output(expected.len())?, &expected, time));
            entries.push(opencl_entry(time));
        }
        for (&(form, ref run), time) in ours.iter().zip(times) {
            let time = time.and_then(|time| check(&run.output.to_vec()?, &expected, time));
            let implementation = Implementation::Backend(run.queue.device().backend());
            entries.push(Entry { implementation, form, time });
        }
        Outcome { work, targets, entries }
    }
}
