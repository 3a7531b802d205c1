//! Runs one problem in the vendor's library and on each back end, and checks what comes out.

use std::path::Path;
use std::time::Duration;

use sycl::BackendKind;
use sycl::bytemuck::{self, Pod};
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::timing::{Launcher, Method, Time};
use sycl_benches::vendor::Vendor;

pub(crate) const IMPLEMENTATIONS: [&str; 3] = ["the vendor's library", "CUDA", "Vulkan"];

const METHOD: Method = Method { batch: Duration::from_millis(15), rounds: 5 };

/// For each of [`IMPLEMENTATIONS`].
pub(crate) type Times = [Result<Time>; 3];

pub(crate) struct Harness {
    vendor: Vendor,
    pub(crate) queues: [Queue; 2],
}

/// One implementation's copy of a problem's data.
pub(crate) struct Data<T, U, E> {
    pub(crate) inputs: Vec<Buffer<T, E>>,
    pub(crate) outputs: Vec<Buffer<U, E>>,
    pub(crate) count: Buffer<usize>,
}

pub(crate) struct Problem<'a, T, U, E> {
    /// The function in the vendor's library, and its size.
    pub(crate) baseline: (&'static str, usize),
    pub(crate) inputs: &'a [&'a [T]],
    pub(crate) input_extent: E,
    pub(crate) outputs: &'a [E],
    pub(crate) submit: fn(&Queue, &Data<T, U, E>) -> sycl::Result<()>,
    /// Whether the outputs and the count are right.
    pub(crate) is_right: &'a dyn Fn(&[Vec<U>], usize) -> bool,
}

impl Harness {
    /// The first CUDA device, and the first Vulkan device of the same name.
    pub(crate) fn open(vendor: Option<&Path>) -> Result<Self> {
        let cuda = Device::select("cuda:0")?;
        let is_same_gpu =
            |other: &Device| other.backend() == BackendKind::Vulkan && other.name() == cuda.name();
        let vulkan = Device::all().into_iter().find(is_same_gpu);
        let vulkan = vulkan.ok_or_else(|| format!("no Vulkan driver offers {}", cuda.name()))?;
        Ok(Self {
            vendor: Vendor::open(include_str!("../cuda/algorithms.cu"), vendor)?,
            queues: [Queue::on(&cuda)?.in_order(), Queue::on(&vulkan)?.in_order()],
        })
    }

    pub(crate) fn device_name(&self) -> &str {
        self.queues[0].device().name()
    }

    /// # Safety
    /// The baseline stays within the inputs and the outputs, and after those a count.
    pub(crate) unsafe fn compare<T: PodElement, U: PodElement, E: Extent>(
        &self,
        problem: &Problem<'_, T, U, E>,
    ) -> Result<Times> {
        let ours = |queue| -> Result<_> {
            let upload = |input: &&[T]| Buffer::from_slice(input).reshape(problem.input_extent);
            let inputs = problem.inputs.iter().map(upload).collect::<sycl::Result<_>>()?;
            let outputs = problem.outputs.iter().map(|&extent| Buffer::zeroed(extent)).collect();
            let data = Data { inputs, outputs, count: Buffer::zeroed(1) };
            Ok(Ours { queue, data, submit: problem.submit })
        };
        let [cuda, vulkan] = [ours(&self.queues[0])?, ours(&self.queues[1])?];
        let inputs: Vec<_> =
            problem.inputs.iter().map(|input| bytemuck::cast_slice(input)).collect();
        let outputs = cuda.data.outputs.iter().map(|output| output.len() * size_of::<U>());
        let outputs: Vec<_> = outputs.chain([size_of::<usize>()]).collect();
        // SAFETY: the caller's promise.
        let vendor = unsafe {
            self.vendor.prepare(problem.baseline.0, problem.baseline.1, &inputs, &outputs)
        }?;

        let from_vendor = || {
            let last = problem.outputs.len();
            let outputs = (0..last).map(|index| vendor.output(index));
            Ok((outputs.collect::<Result<_>>()?, vendor.output(last)?[0]))
        };
        let results: [&dyn Fn() -> Result<(Vec<_>, usize)>; 3] =
            [&from_vendor, &|| cuda.results(), &|| vulkan.results()];
        let mut times = METHOD.measure(&[&vendor, &cuda, &vulkan]).into_iter();
        Ok(results.map(|results| {
            let time = times.next().expect("each implementation has a time")?;
            let (outputs, count) = results()?;
            if (problem.is_right)(&outputs, count) {
                Ok(time)
            } else {
                Err("the result is wrong".into())
            }
        }))
    }
}

struct Ours<'q, T, U, E> {
    queue: &'q Queue,
    data: Data<T, U, E>,
    submit: fn(&Queue, &Data<T, U, E>) -> sycl::Result<()>,
}

impl<T, U: Pod + Element, E: Extent> Ours<'_, T, U, E> {
    fn results(&self) -> Result<(Vec<Vec<U>>, usize)> {
        let outputs = self.data.outputs.iter().map(Buffer::to_vec);
        Ok((outputs.collect::<sycl::Result<_>>()?, self.data.count.get(0)?))
    }
}

impl<T, U, E> Launcher for Ours<'_, T, U, E> {
    fn run(&self, count: u32) -> Result<()> {
        (0..count).try_for_each(|_| (self.submit)(self.queue, &self.data))?;
        Ok(self.queue.wait()?)
    }
}
