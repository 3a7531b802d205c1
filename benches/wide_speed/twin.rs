//! The CUDA C++ twins: their source, their arguments and their launches.

use std::cell::Cell;

use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::cuda::{self, Array, Context, Grid, Kernel, Module};
use sycl_benches::timing::Launcher;

use crate::case::{Case, Contents, Version};

/// All twins are one translation unit.
pub(crate) const SOURCE: &str = concat!(
    include_str!("../cuda/wide/common.cu"),
    include_str!("../cuda/wide/graphs.cu"),
    include_str!("../cuda/wide/images.cu"),
    include_str!("../cuda/wide/learning.cu"),
    include_str!("../cuda/wide/linear_algebra.cu"),
    include_str!("../cuda/wide/particles.cu"),
    include_str!("../cuda/wide/signals.cu"),
    include_str!("../cuda/wide/statistics.cu"),
    include_str!("../cuda/wide/stencils.cu"),
    include_str!("../cuda/wide/tables.cu"),
);

/// The threads in a block, and the work-items in the work-group of an nd-range kernel.
pub(crate) const GROUP: usize = 256;

/// How a twin is launched.
pub(crate) struct Twin {
    grid: Grid,
    arguments: Vec<Argument>,
    reads_back: bool,
}

impl Twin {
    /// At least one thread for each id of `extent`, in blocks of 256, or of 8 x 32.
    pub(crate) fn over<const N: usize>(extent: [usize; N], arguments: &[&dyn ToArgument]) -> Self {
        let mut ids = [1; 3];
        ids[3 - N..].copy_from_slice(&extent);
        let threads = if N == 1 { [1, 1, GROUP] } else { [1, GROUP / 32, 32] };
        let blocks = [0, 1, 2].map(|axis| ids[axis].div_ceil(threads[axis]));
        let arguments = arguments.iter().map(|argument| argument.to_argument()).collect();
        Self { grid: Grid { blocks, threads }, arguments, reads_back: false }
    }

    /// The host reads the output's first four bytes after each launch.
    pub(crate) fn reading_back(self) -> Self {
        Self { reads_back: true, ..self }
    }

    /// Compares the arguments with the parameters in the source. This needs no `nvcc`.
    pub(crate) fn check_parameters(&self, name: &str) -> Result<()> {
        let (_, rest) = SOURCE.split_once(&format!(" void {name}(")).ok_or("it has no twin")?;
        let parameters = rest.split(')').next().unwrap_or(rest).split(',');
        let types = parameters.filter_map(|parameter| match parameter.contains('*') {
            true => Some("pointer"),
            false => parameter.split_whitespace().next(),
        });
        let declared: Vec<_> = types.collect();
        let given: Vec<_> = self.arguments.iter().map(Argument::type_name).collect();
        if declared != given {
            return Err(format!("its twin takes {declared:?}, but is given {given:?}").into());
        }
        Ok(())
    }

    /// Copies the inputs to the device, in the order of the arguments.
    pub(crate) fn upload(&self, context: &Context) -> Result<Vec<Array>> {
        let mut arrays = Vec::new();
        for argument in &self.arguments {
            if let Argument::Input(buffer) = argument {
                buffer.with_bytes(&mut |bytes| context.upload(bytes).map(|it| arrays.push(it)))?;
            }
        }
        Ok(arrays)
    }
}

pub(crate) enum Argument {
    Input(Box<dyn Contents>),
    Output,
    Step,
    Int(i32),
    Float(f32),
}

impl Argument {
    fn type_name(&self) -> &'static str {
        match self {
            Self::Input(_) | Self::Output => "pointer",
            Self::Step | Self::Int(_) => "int",
            Self::Float(_) => "float",
        }
    }
}

/// Stands for the output among a twin's arguments.
pub(crate) struct Out;

/// Stands for [`Launch::step`](crate::case::Launch::step) among a twin's arguments.
pub(crate) struct Step;

pub(crate) trait ToArgument {
    fn to_argument(&self) -> Argument;
}

impl<T: PodElement, E: Extent> ToArgument for Buffer<T, E> {
    fn to_argument(&self) -> Argument {
        Argument::Input(Box::new(self.slice(..)))
    }
}

impl ToArgument for Out {
    fn to_argument(&self) -> Argument {
        Argument::Output
    }
}

impl ToArgument for Step {
    fn to_argument(&self) -> Argument {
        Argument::Step
    }
}

impl ToArgument for usize {
    fn to_argument(&self) -> Argument {
        Argument::Int(i32::try_from(*self).expect("a size fits in an `int`"))
    }
}

impl ToArgument for f32 {
    fn to_argument(&self) -> Argument {
        Argument::Float(*self)
    }
}

/// A twin from one of the two compilations.
pub(crate) struct TwinVersion<'a> {
    case: &'a Case,
    kernel: Kernel,
    inputs: &'a [Array],
    output: Array,
    launches: Cell<usize>,
}

impl<'a> TwinVersion<'a> {
    /// # Safety
    /// `inputs` are those of [`Twin::upload`], the case has passed [`Twin::check_parameters`], and
    /// its twin stays within its arrays.
    pub(crate) unsafe fn new(
        context: &Context,
        module: Module,
        name: &str,
        case: &'a Case,
        inputs: &'a [Array],
    ) -> Result<Self> {
        let (kernel, output) =
            (module.kernel(name)?, context.allocate(case.kernel.output_bytes())?);
        Ok(Self { case, kernel, inputs, output, launches: Cell::new(0) })
    }
}

impl Launcher for TwinVersion<'_> {
    fn run(&self, count: u32) -> Result<()> {
        let Case { twin, steps, .. } = self.case;
        let (mut inputs, step) = (self.inputs.iter(), Cell::new(0i32));
        let parameters = twin.arguments.iter().filter_map(|argument| match argument {
            Argument::Input(_) => inputs.next().map(Array::parameter),
            Argument::Output => Some(self.output.parameter()),
            Argument::Step => Some(step.as_ptr().cast()),
            Argument::Int(value) => Some(cuda::parameter(value)),
            Argument::Float(value) => Some(cuda::parameter(value)),
        });
        let mut parameters: Vec<_> = parameters.collect();
        for _ in 0..count {
            step.set((self.launches.replace(self.launches.get() + 1) % steps) as i32);
            // SAFETY: the caller of `new` vouched for the arguments.
            unsafe { self.kernel.launch(twin.grid, &mut parameters) }?;
            if twin.reads_back {
                self.output.read(&mut [0; 4])?;
            }
        }
        self.kernel.wait()
    }
}

impl Version for TwinVersion<'_> {
    fn reset(&self) -> Result<()> {
        self.launches.set(0);
        self.case.kernel.initial_output().with_bytes(&mut |bytes| self.output.write(bytes))
    }

    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        self.output.read(bytes)
    }
}
