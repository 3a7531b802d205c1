//! Compiles CUDA C++ with `nvcc` and launches it through the driver API, with none of our code.

use std::ffi::{CString, c_void};
use std::process::Command;
use std::{fs, ptr};

use cudarc::driver::result::{self as driver, stream::StreamKind};
use cudarc::driver::sys::{self, CUdevice_attribute, CUdeviceptr, CUfunction, CUmodule, CUstream};

use crate::Result;

/// A grid. Extents are `[z, y, x]`, as on our side.
#[derive(Clone, Copy)]
pub struct Grid {
    /// Blocks in the grid.
    pub blocks: [usize; 3],
    /// Threads in a block.
    pub threads: [usize; 3],
}

/// Compiles `source` to a cubin for this machine's GPU, with `-O3` and `options`.
pub fn compile(source: &str, options: &[&str]) -> Result<Cubin> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("baseline.cu"), source)?;
    let arguments = ["-O3", "-arch=native", "-cubin", "baseline.cu", "-o", "baseline.cubin"];
    nvcc(Command::new("nvcc").args(arguments).args(options).current_dir(&folder))?;
    Ok(Cubin(fs::read(folder.path().join("baseline.cubin"))?))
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

/// What `nvcc` compiled.
pub struct Cubin(Vec<u8>);

/// A stream of the first CUDA device, whose primary context stays current on this thread.
pub struct Context {
    /// The name and version of `nvcc`.
    pub compiler: String,
    /// How many the device has.
    pub multiprocessors: usize,
    stream: CUstream,
}

impl Context {
    /// Fails without a CUDA driver, a device or `nvcc`.
    pub fn open() -> Result<Self> {
        // SAFETY: the library that this loads is the CUDA driver.
        if !unsafe { sys::is_culib_present() } {
            return Err("there is no CUDA driver".into());
        }
        let version = nvcc(Command::new("nvcc").arg("--version"))?;
        let release = version.split_whitespace().find_map(|word| word.strip_prefix('V'));
        driver::init()?;
        let device = driver::device::get(0)?;
        let count = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        // SAFETY: the device is the driver's, and its context is never released.
        let multiprocessors = unsafe {
            driver::ctx::set_current(driver::primary_ctx::retain(device)?)?;
            driver::device::get_attribute(device, count)?
        };
        Ok(Self {
            compiler: format!("nvcc {}", release.unwrap_or("of an unknown version")),
            multiprocessors: multiprocessors.try_into()?,
            stream: driver::stream::create(StreamKind::NonBlocking)?,
        })
    }

    /// Sizes the heap of device `malloc`, before any kernel has used it.
    pub fn set_heap_size(&self, bytes: usize) -> Result<()> {
        Ok(driver::ctx::set_limit(sys::CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, bytes)?)
    }

    /// The module stays loaded.
    pub fn load(&self, cubin: &Cubin) -> Result<Module> {
        // SAFETY: the image is nvcc's.
        let module = unsafe { driver::module::load_data(cubin.0.as_ptr().cast()) }?;
        Ok(Module { module, stream: self.stream })
    }

    /// Allocates device memory, with unspecified contents.
    pub fn allocate(&self, bytes: usize) -> Result<Array> {
        // SAFETY: the memory is only ever read as bytes.
        Ok(Array { address: unsafe { driver::malloc_sync(bytes) }?, bytes, stream: self.stream })
    }

    /// Allocates device memory that holds `contents`.
    pub fn upload(&self, contents: &[u8]) -> Result<Array> {
        let array = self.allocate(contents.len())?;
        array.write(contents)?;
        Ok(array)
    }
}

/// A loaded [`Cubin`].
#[derive(Clone, Copy)]
pub struct Module {
    module: CUmodule,
    stream: CUstream,
}

impl Module {
    /// Finds an `extern "C"` kernel.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        // SAFETY: the module is loaded.
        let function = unsafe { driver::module::get_function(self.module, CString::new(name)?) }?;
        Ok(Kernel { function, stream: self.stream })
    }
}

/// A kernel of a [`Module`].
pub struct Kernel {
    function: CUfunction,
    stream: CUstream,
}

impl Kernel {
    /// Enqueues a launch.
    ///
    /// # Safety
    /// `parameters` point to values of the kernel's parameter types, with which it stays within its arrays.
    pub unsafe fn launch(&self, grid: Grid, parameters: &mut [*mut c_void]) -> Result<()> {
        let [blocks, threads] =
            [grid.blocks, grid.threads].map(|[z, y, x]| (x as u32, y as u32, z as u32));
        // SAFETY: the caller vouches for the parameters.
        unsafe {
            Ok(driver::launch_kernel(self.function, blocks, threads, 0, self.stream, parameters)?)
        }
    }

    /// Waits for every launch.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        Ok(unsafe { driver::stream::synchronize(self.stream) }?)
    }
}

/// The address of `value`, as [`Kernel::launch`] takes it.
pub fn parameter<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

/// Device memory. Its copies follow all earlier launches.
pub struct Array {
    address: CUdeviceptr,
    bytes: usize,
    stream: CUstream,
}

impl Array {
    /// A pointer to the array, as [`Kernel::launch`] takes it.
    pub fn parameter(&self) -> *mut c_void {
        parameter(&self.address)
    }

    /// Sets every byte to zero.
    pub fn clear(&self) -> Result<()> {
        // SAFETY: this is the whole allocation.
        Ok(unsafe { driver::memset_d8_async(self.address, 0, self.bytes, self.stream) }?)
    }

    /// Overwrites the start of the array.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: the copy fits, and ends within this block.
        unsafe {
            driver::memcpy_htod_async(self.address, bytes, self.stream)?;
            Ok(driver::stream::synchronize(self.stream)?)
        }
    }

    /// Reads the start of the array.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: the copy fits, and ends within this block.
        unsafe {
            driver::memcpy_dtoh_async(bytes, self.address, self.stream)?;
            Ok(driver::stream::synchronize(self.stream)?)
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and the stream is waited for first.
        unsafe {
            let _ = driver::stream::synchronize(self.stream);
            let _ = driver::free_sync(self.address);
        }
    }
}
