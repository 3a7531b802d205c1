//! Checks, warms up and times every version of every kernel.

use std::thread;
use std::time::{Duration, Instant};

use sycl::BackendKind;
use sycl::bytemuck::{cast_slice, cast_slice_mut};
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::cuda::{self, Array, Context, Module};
use sycl_benches::timing::{Launcher, Method, processor_time};

use crate::case::{Case, Version};
use crate::inputs::Inputs;
use crate::kernels::MakeCase;
use crate::report::{Column, Table};
use crate::twin::{self, TwinVersion};

const METHOD: Method = Method { batch: Duration::from_millis(10), rounds: 5 };

/// A runtime or a driver may compile a kernel again, in the background, once it has been launched
/// often. So every kernel is launched this often before any is timed,
const WARM_UP: u32 = 100;
/// and timing starts when the process has been nearly idle for this long.
const PAUSE: Duration = Duration::from_millis(300);

/// At most this many steps of a kernel are checked.
const CHECKED_STEPS: usize = 3;

pub(crate) struct Harness {
    queues: Vec<Queue>,
    reference: Reference,
    kernels: Vec<(&'static str, Result<Loaded>)>,
}

/// What computes the expected outputs.
enum Reference {
    Host(Queue),
    Twins { context: Context, fused: Module, unfused: Module },
}

/// A case, and the inputs of its twin on the device.
struct Loaded {
    case: Case,
    twin_inputs: Vec<Array>,
}

impl Harness {
    /// Makes the inputs while `nvcc` compiles the twins.
    pub(crate) fn new(
        kernels: &[(&'static str, MakeCase)],
        queues: Vec<Queue>,
        small: bool,
        twins: bool,
    ) -> Result<Self> {
        let context = twins.then(Context::open).transpose()?;
        let load = |name, make: MakeCase| {
            let case = make(&Inputs::new(small))?;
            case.twin.check_parameters(name)?;
            let upload = context.as_ref().map(|context| case.twin.upload(context));
            Ok(Loaded { twin_inputs: upload.transpose()?.unwrap_or_default(), case })
        };
        let (kernels, cubins) = thread::scope(|scope| {
            let compile = |options| {
                scope.spawn(move || cuda::compile(twin::SOURCE, options).map_err(|e| e.to_string()))
            };
            let threads = twins.then(|| [compile(&[]), compile(&["-fmad=false"])]);
            let kernels = kernels.iter().map(|&(name, make)| (name, load(name, make))).collect();
            (kernels, threads.map(|threads| threads.map(|it| it.join().expect("it cannot panic"))))
        });
        let reference = match context.zip(cubins) {
            Some((context, [fused, unfused])) => Reference::Twins {
                fused: context.load(&fused?)?,
                unfused: context.load(&unfused?)?,
                context,
            },
            None => Reference::Host(Queue::on(&Device::select("host")?)?),
        };
        Ok(Self { queues, reference, kernels })
    }

    /// Prints whether each kernel is right, and returns how many are not.
    pub(crate) fn check(&self) -> usize {
        println!("| Kernel | Result |\n|---|---|");
        let mut failures = 0;
        for (name, loaded) in &self.kernels {
            let failed = self.start(name, loaded).is_none_or(|trial| trial.has_failed);
            println!("| {name} | {} |", if failed { "**failed**" } else { "right" });
            failures += usize::from(failed);
        }
        failures
    }

    /// Prints the table of times, and returns how many kernels failed.
    pub(crate) fn time(&self) -> usize {
        if let Reference::Twins { context, .. } = &self.reference {
            println!("- CUDA C++: {}", context.compiler);
        }
        for device in self.queues.iter().map(Queue::device) {
            println!("- Rust on {}: {}, {}", device.backend(), device.name(), device.driver());
        }
        let mut trials = Vec::new();
        for (name, loaded) in &self.kernels {
            trials.extend(self.start(name, loaded).map(Trial::warm_up));
        }
        wait_until_idle();

        let backends: Vec<BackendKind> = self.queues.iter().map(|q| q.device().backend()).collect();
        let mut table = Table::new(&backends);
        println!("\n{}", table.heading());
        let mut failures = self.kernels.len() - trials.len();
        for mut trial in trials {
            let times = trial.time();
            println!("{}", table.row(trial.name, trial.case, &times));
            failures += usize::from(trial.has_failed);
        }
        println!("{}", table.summary());
        failures
    }

    /// Checks every version of a kernel. Without an expected output there is no trial.
    fn start<'a>(&'a self, name: &'a str, loaded: &'a Result<Loaded>) -> Option<Trial<'a>> {
        let loaded = loaded.as_ref().map_err(|error| error.to_string().into());
        let trial = loaded.and_then(|loaded| self.trial(name, loaded));
        let mut trial = trial.inspect_err(|error| eprintln!("error: {name}: {error}")).ok()?;
        trial.check();
        Some(trial)
    }

    fn trial<'a>(&'a self, name: &'a str, loaded: &'a Loaded) -> Result<Trial<'a>> {
        let Loaded { case, twin_inputs } = loaded;
        let mut versions: Vec<(Column, Box<dyn Version>)> = Vec::new();
        let mut expected = Output::new(case);
        match &self.reference {
            Reference::Host(queue) => {
                expected.compute(case, &*case.kernel.on(queue, false, case.steps))?;
            }
            Reference::Twins { context, fused, unfused } => {
                for (column, module) in [(Column::UnfusedTwin, unfused), (Column::Twin, fused)] {
                    // SAFETY: `new` checked the parameters and uploaded the inputs, and each case gives
                    // its twin the sizes of its arrays.
                    let twin =
                        unsafe { TwinVersion::new(context, *module, name, case, twin_inputs) };
                    versions.push((column, Box::new(twin?)));
                }
                expected.compute(case, &*versions[0].1)?;
            }
        }
        case.kernel.initial_output().with_bytes(
            &mut |initial| match initial == expected.bytes() {
                true => Err("it changes nothing, so it cannot be checked".into()),
                false => Ok(()),
            },
        )?;
        for queue in &self.queues {
            for relaxed in [false].into_iter().chain(case.has_floats.then_some(true)) {
                let column = Column::Ours { backend: queue.device().backend(), relaxed };
                versions.push((column, case.kernel.on(queue, relaxed, case.steps)));
            }
        }
        Ok(Trial { name, case, expected, versions, has_failed: false })
    }
}

/// The versions of one kernel that have not failed.
struct Trial<'a> {
    name: &'a str,
    case: &'a Case,
    expected: Output,
    versions: Vec<(Column, Box<dyn Version + 'a>)>,
    has_failed: bool,
}

impl Trial<'_> {
    fn check(&mut self) {
        let (case, mut output) = (self.case, Output::new(self.case));
        let check = |(column, version): &(Column, Box<dyn Version + '_>)| {
            output.compute(case, &**version)?;
            let tolerance = case.tolerance(column.may_fuse());
            tolerance.check(case.kernel.scalar(), output.bytes(), self.expected.bytes())
        };
        let outcomes = self.versions.iter().map(check).collect();
        self.drop_failures(outcomes);
    }

    fn warm_up(mut self) -> Self {
        let warm_up = |(column, version): &(Column, Box<dyn Version + '_>)| match column {
            Column::Ours { .. } => version.run(WARM_UP),
            Column::Twin | Column::UnfusedTwin => Ok(()),
        };
        self.drop_failures(self.versions.iter().map(warm_up).collect());
        self
    }

    /// The seconds that a launch takes, for each version that is still right afterwards.
    fn time(&mut self) -> Vec<(Column, f64)> {
        let launchers: Vec<_> =
            self.versions.iter().map(|(_, it)| &**it as &dyn Launcher).collect();
        let mut times = Vec::new();
        let outcomes = METHOD.measure(&launchers).into_iter().zip(&self.versions);
        let outcomes = outcomes.map(|(time, (column, _))| time.map(|it| times.push((*column, it))));
        self.drop_failures(outcomes.collect());
        // The code that was timed may not be the code of the first launch.
        self.check();
        times.retain(|(column, _)| self.versions.iter().any(|(right, _)| right == column));
        times.into_iter().map(|(column, time)| (column, time.median)).collect()
    }

    /// Takes an outcome for each version, and reports and removes those that failed.
    fn drop_failures(&mut self, outcomes: Vec<Result<()>>) {
        let mut outcomes = outcomes.into_iter();
        self.versions.retain(|(column, _)| {
            let Some(Err(error)) = outcomes.next() else { return true };
            eprintln!("error: {}, {column}: {error}", self.name);
            self.has_failed = true;
            false
        });
    }
}

/// The bytes of an output, aligned for any of its types.
struct Output {
    words: Vec<u64>,
    len: usize,
}

impl Output {
    fn new(case: &Case) -> Self {
        let len = case.kernel.output_bytes();
        Self { words: vec![0; len.div_ceil(size_of::<u64>())], len }
    }

    /// Runs `version` from its initial output, and holds the result.
    fn compute(&mut self, case: &Case, version: &dyn Version) -> Result<()> {
        version.reset()?;
        version.run(case.steps.min(CHECKED_STEPS) as u32)?;
        version.read(&mut cast_slice_mut(&mut self.words)[..self.len])
    }

    fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.len]
    }
}

/// Gives up after a minute, since a driver may have a thread that never sleeps.
fn wait_until_idle() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(60) {
        let before = processor_time();
        thread::sleep(PAUSE);
        if processor_time() - before < PAUSE / 5 {
            return;
        }
    }
}
