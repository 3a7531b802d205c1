//! The CUDA C++ side: compiled by `nvcc` and launched through the driver API, with none of our code.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CString, c_void};
use std::process::Command;
use std::time::Duration;
use std::{fs, ptr};

use cudarc::driver::result::{self as cuda, stream::StreamKind};
use cudarc::driver::sys::{CUdevice_attribute, CUdeviceptr, CUfunction, CUmodule, CUstream};
use sycl_benches::Result;
use sycl_benches::numbers::Number;
use sycl_benches::timing::{Launcher, Method};

/// How launch shapes are compared.
const TUNING: Method = Method { batch: Duration::from_millis(5), rounds: 3 };

/// A kernel whose parameters are the inputs, the output and then `sizes`.
pub(crate) struct BaselineKernel {
    pub(crate) source: &'static str,
    pub(crate) name: &'static str,
    pub(crate) sizes: Vec<usize>,
    /// The fastest of these is the one that is timed.
    pub(crate) shapes: Vec<Shape>,
}

/// Extents are `[y, x]`, as on our side.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) blocks: [usize; 2],
    pub(crate) threads: [usize; 2],
}

/// The first CUDA device, whose primary context stays current on this thread.
pub(crate) struct Baseline {
    pub(crate) compiler: String,
    pub(crate) multiprocessors: usize,
    stream: CUstream,
    /// By source. They stay loaded.
    modules: RefCell<HashMap<&'static str, CUmodule>>,
}

impl Baseline {
    /// Call this only if there is a CUDA driver: `cudarc` panics without one.
    pub(crate) fn open() -> Result<Self> {
        let version = nvcc(Command::new("nvcc").arg("--version"))?;
        let release = version.split_whitespace().find_map(|word| word.strip_prefix('V'));
        cuda::init()?;
        let device = cuda::device::get(0)?;
        let count = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        // SAFETY: the device is the driver's, and its context is never released.
        let multiprocessors = unsafe {
            cuda::ctx::set_current(cuda::primary_ctx::retain(device)?)?;
            cuda::device::get_attribute(device, count)?
        };
        Ok(Self {
            compiler: format!("nvcc {}", release.unwrap_or("of an unknown version")),
            multiprocessors: multiprocessors.try_into()?,
            stream: cuda::stream::create(StreamKind::NonBlocking)?,
            modules: RefCell::default(),
        })
    }

    fn module(&self, source: &'static str) -> Result<CUmodule> {
        Ok(match self.modules.borrow_mut().entry(source) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let cubin = compile(source)?;
                // SAFETY: the image is nvcc's.
                *entry.insert(unsafe { cuda::module::load_data(cubin.as_ptr().cast()) }?)
            }
        })
    }

    /// Compiles `kernel`, gives it its data and finds its best shape.
    ///
    /// # Safety
    /// The kernel has the parameters described, and with each shape stays within the data.
    pub(crate) unsafe fn prepare<T: Number>(
        &self,
        kernel: &BaselineKernel,
        inputs: &[&[T]],
        output_len: usize,
    ) -> Result<BaselineRun> {
        let (module, name) = (self.module(kernel.source)?, CString::new(kernel.name)?);
        let output_bytes = output_len * size_of::<T>();
        // SAFETY: the module is loaded, and each copy fits its allocation and ends within this block.
        let mut run = unsafe {
            let mut run = BaselineRun {
                stream: self.stream,
                function: cuda::module::get_function(module, name)?,
                arrays: Vec::new(),
                sizes: kernel.sizes.iter().map(|&size| size as u32).collect(),
                shape: kernel.shapes[0],
            };
            for &input in inputs {
                let array = run.allocate(size_of_val(input))?;
                cuda::memcpy_htod_async(array, input, self.stream)?;
                cuda::stream::synchronize(self.stream)?;
            }
            run
        };
        let output = run.allocate(output_bytes)?;
        run.shape = run.fastest(&kernel.shapes)?;
        // SAFETY: this is the whole allocation. The result that is checked must be that of this shape.
        unsafe { cuda::memset_d8_async(output, 0, output_bytes, self.stream) }?;
        Ok(run)
    }
}

fn compile(source: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("baseline.cu"), source)?;
    let arguments = ["-O3", "-arch=native", "-cubin", "baseline.cu", "-o", "baseline.cubin"];
    nvcc(Command::new("nvcc").args(arguments).current_dir(&folder))?;
    Ok(fs::read(folder.path().join("baseline.cubin"))?)
}

fn nvcc(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| {
        format!("cannot run `nvcc` ({error}); put the CUDA toolkit's `bin` folder on PATH")
    })?;
    if !output.status.success() {
        return Err(format!("nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A compiled kernel and its data.
pub(crate) struct BaselineRun {
    stream: CUstream,
    function: CUfunction,
    /// The inputs, then the output.
    arrays: Vec<CUdeviceptr>,
    sizes: Vec<u32>,
    shape: Shape,
}

impl BaselineRun {
    fn allocate(&mut self, bytes: usize) -> Result<CUdeviceptr> {
        // SAFETY: nothing reads the memory before it is written.
        let array = unsafe { cuda::malloc_sync(bytes) }?;
        self.arrays.push(array);
        Ok(array)
    }

    fn fastest(&self, shapes: &[Shape]) -> Result<Shape> {
        let candidates: Vec<_> = shapes.iter().map(|&shape| Candidate(self, shape)).collect();
        let launchers: Vec<_> =
            candidates.iter().map(|candidate| candidate as &dyn Launcher).collect();
        let mut best = (f64::INFINITY, self.shape);
        for (time, &shape) in TUNING.measure(&launchers).into_iter().zip(shapes) {
            let seconds = time?.median;
            if seconds < best.0 {
                best = (seconds, shape);
            }
        }
        Ok(best.1)
    }

    /// The first `len` elements of the output; the driver refuses more than there are.
    pub(crate) fn output<T: Number>(&self, len: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); len];
        // SAFETY: any bytes are a `T`, and the copy ends within this block.
        unsafe {
            cuda::memcpy_dtoh_async(&mut values, self.arrays[self.arrays.len() - 1], self.stream)?;
            cuda::stream::synchronize(self.stream)?;
        }
        Ok(values)
    }
}

impl Launcher for BaselineRun {
    fn run(&self, count: u32) -> Result<()> {
        Candidate(self, self.shape).run(count)
    }
}

impl Drop for BaselineRun {
    fn drop(&mut self) {
        // SAFETY: these are ours, and the stream is waited for first.
        unsafe {
            let _ = cuda::stream::synchronize(self.stream);
            for &array in &self.arrays {
                let _ = cuda::free_sync(array);
            }
        }
    }
}

/// A kernel with one of its shapes.
struct Candidate<'a>(&'a BaselineRun, Shape);

impl Launcher for Candidate<'_> {
    fn run(&self, count: u32) -> Result<()> {
        fn parameter<T>(value: &T) -> *mut c_void {
            ptr::from_ref(value).cast_mut().cast()
        }
        let Self(BaselineRun { stream, function, arrays, sizes, .. }, shape) = self;
        let [grid, block] = [shape.blocks, shape.threads].map(|[y, x]| (x as u32, y as u32, 1));
        let mut parameters: Vec<_> =
            arrays.iter().map(parameter).chain(sizes.iter().map(parameter)).collect();
        // SAFETY: the caller of `prepare` vouched for the parameters and the shapes.
        unsafe {
            for _ in 0..count {
                cuda::launch_kernel(*function, grid, block, 0, *stream, &mut parameters)?;
            }
            Ok(cuda::stream::synchronize(*stream)?)
        }
    }
}
