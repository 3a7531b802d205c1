//! One kernel with its data, its twin and the accuracy that it owes.

use std::cell::Cell;

use sycl::bytemuck::{cast_slice, cast_slice_mut};
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::timing::Launcher;
use sycl_benches::tolerance::{Scalar, Tolerance};

use crate::twin::Twin;

pub(crate) struct Case {
    pub(crate) twin: Twin,
    pub(crate) kernel: Box<dyn Kernel>,
    /// Whether the kernel computes with floats, and so is also timed with `relax()`.
    pub(crate) has_floats: bool,
    pub(crate) is_bound_by_multiply_adds: bool,
    /// After how many launches [`Launch::step`] is zero again.
    pub(crate) steps: usize,
    error: f64,
    is_ill_conditioned: bool,
}

impl Case {
    /// A kernel that only computes with integers. It updates a copy of `initial`.
    pub(crate) fn integers<T: Output, E: Extent>(
        twin: Twin,
        initial: Buffer<T, E>,
        submit: impl Fn(Launch<'_, T, E>) -> sycl::Result<Event> + 'static,
    ) -> Self {
        Self {
            twin,
            kernel: Box::new(Typed { initial, submit: Box::new(submit) }),
            has_floats: false,
            is_bound_by_multiply_adds: false,
            steps: 1,
            error: 0.0,
            is_ill_conditioned: false,
        }
    }

    /// A kernel that computes with floats. With default arithmetic its output must be exact.
    pub(crate) fn floats<T: Output, E: Extent>(
        twin: Twin,
        initial: Buffer<T, E>,
        submit: impl Fn(Launch<'_, T, E>) -> sycl::Result<Event> + 'static,
    ) -> Self {
        Self { has_floats: true, ..Self::integers(twin, initial, submit) }
    }

    /// Allows an error, because library functions or the order of a sum differ from the twin's.
    pub(crate) fn within(self, error: f64) -> Self {
        Self { error, ..self }
    }

    /// Declares that one rounding can change a result greatly, as it can when it decides a branch.
    pub(crate) fn ill_conditioned(self) -> Self {
        Self { is_ill_conditioned: true, ..self }
    }

    /// Declares that fusing saves much of the work, so that default arithmetic is compared with
    /// `-fmad=false`.
    pub(crate) fn bound_by_multiply_adds(self) -> Self {
        Self { is_bound_by_multiply_adds: true, ..self }
    }

    /// Declares that a capture changes from launch to launch, as it does in the whole algorithm.
    pub(crate) fn in_steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    pub(crate) fn tolerance(&self, relaxed: bool) -> Tolerance {
        if !(relaxed && self.has_floats) {
            return Tolerance { error: self.error, outliers: 0.0 };
        }
        Tolerance {
            error: self.error + 1000.0 * self.kernel.scalar().epsilon(),
            outliers: if self.is_ill_conditioned { 0.02 } else { 0.0 },
        }
    }
}

/// An element of an output, which is made of numbers of one type.
pub(crate) trait Output: PodElement {
    const SCALAR: Scalar;
}

macro_rules! outputs {
    ($($element:ty => $scalar:ident),*) => {
        $(impl Output for $element {
            const SCALAR: Scalar = Scalar::$scalar;
        })*
    };
}

outputs!(u8 => U8, [u8; 3] => U8, u32 => U32, f32 => F32, glam::Vec3 => F32, f64 => F64);

/// What a kernel is given for one launch.
pub(crate) struct Launch<'a, T, E> {
    pub(crate) queue: &'a Queue,
    pub(crate) output: &'a Buffer<T, E>,
    pub(crate) relaxed: bool,
    pub(crate) step: usize,
}

/// The instance of `kernel<const RELAX: bool>` that a [`Launch`] asks for.
macro_rules! instance {
    ($kernel:ident, $launch:ident) => {
        (if $launch.relaxed { $kernel::<true> } else { $kernel::<false> })
    };
}
pub(crate) use instance;

/// Ours or the twin, on one device, with an output of its own.
pub(crate) trait Version: Launcher {
    /// Goes back to the initial output and the first step.
    fn reset(&self) -> Result<()>;
    /// Copies the output to `bytes`, which are aligned for its elements.
    fn read(&self, bytes: &mut [u8]) -> Result<()>;
}

/// Our kernel, whatever the type of its output.
pub(crate) trait Kernel {
    fn scalar(&self) -> Scalar;
    fn output_bytes(&self) -> usize;
    fn initial_output(&self) -> &dyn Contents;
    fn on<'a>(&'a self, queue: &'a Queue, relaxed: bool, steps: usize) -> Box<dyn Version + 'a>;
}

/// A buffer, whatever its type.
pub(crate) trait Contents {
    fn with_bytes(&self, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;
}

impl<T: PodElement, E: Extent> Contents for Buffer<T, E> {
    fn with_bytes(&self, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        visit(cast_slice(&self.host_read()?))
    }
}

type Submit<T, E> = dyn Fn(Launch<'_, T, E>) -> sycl::Result<Event>;

struct Typed<T, E> {
    initial: Buffer<T, E>,
    submit: Box<Submit<T, E>>,
}

impl<T: Output, E: Extent> Kernel for Typed<T, E> {
    fn scalar(&self) -> Scalar {
        T::SCALAR
    }

    fn output_bytes(&self) -> usize {
        self.initial.len() * size_of::<T>()
    }

    fn initial_output(&self) -> &dyn Contents {
        &self.initial
    }

    fn on<'a>(&'a self, queue: &'a Queue, relaxed: bool, steps: usize) -> Box<dyn Version + 'a> {
        let output = Buffer::zeroed(self.initial.extent());
        Box::new(Ours { kernel: self, queue, output, relaxed, steps, launches: Cell::new(0) })
    }
}

struct Ours<'a, T, E> {
    kernel: &'a Typed<T, E>,
    queue: &'a Queue,
    output: Buffer<T, E>,
    relaxed: bool,
    steps: usize,
    launches: Cell<usize>,
}

impl<T, E> Launcher for Ours<'_, T, E> {
    fn run(&self, count: u32) -> Result<()> {
        let Self { kernel, queue, ref output, relaxed, steps, ref launches } = *self;
        for _ in 0..count {
            let step = launches.replace(launches.get() + 1) % steps;
            (kernel.submit)(Launch { queue, output, relaxed, step })?;
        }
        Ok(queue.wait()?)
    }
}

impl<T: Output, E: Extent> Version for Ours<'_, T, E> {
    fn reset(&self) -> Result<()> {
        self.launches.set(0);
        self.queue.submit(|h| h.copy(&self.kernel.initial, &self.output))?;
        Ok(())
    }

    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        Ok(self.output.copy_to_slice(0, cast_slice_mut(bytes))?)
    }
}
