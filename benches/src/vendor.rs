//! CUB, cuBLAS or Thrust, in a library that `nvcc` builds, with none of our code.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::process::Command;
use std::{fs, path, ptr};

use libloading::Library;
use sycl::bytemuck::{self, Pod};

use crate::Result;
use crate::timing::Launcher;

/// What comes before each library's own source.
const PRELUDE: &str = include_str!("../cuda/vendor.cu");

type Address = *mut c_void;
type Algorithm =
    unsafe extern "C" fn(*const Address, c_int, *const c_int, Address, *mut usize) -> c_int;

/// A library of algorithms, in the form that `cuda/vendor.cu` describes.
pub struct Vendor {
    /// Never unloaded, since CUDA's runtime has handlers that run at exit.
    library: &'static Library,
    allocate: unsafe extern "C" fn(*mut Address, usize) -> c_int,
    free: unsafe extern "C" fn(Address) -> c_int,
    copy: unsafe extern "C" fn(Address, *const c_void, usize) -> c_int,
    wait: extern "C" fn() -> c_int,
}

fn check(action: &str, status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("{action} failed with status {status}").into()) }
}

fn build(algorithms: &str, folder: &Path, library: &Path) -> Result<()> {
    let source = folder.join("vendor.cu");
    fs::write(&source, [PRELUDE, algorithms].concat())?;
    let options = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-lcublas", "-o"];
    let output =
        Command::new("nvcc").arg(source).args(options).arg(library).output().map_err(|error| {
            format!("cannot run `nvcc` ({error}); put the CUDA toolkit's `bin` folder on PATH")
        })?;
    if !output.status.success() {
        return Err(format!("nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(())
}

impl Vendor {
    /// Builds a library from the source of its `algorithms`, unless `kept` names a file that exists.
    pub fn open(algorithms: &str, kept: Option<&Path>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let file = kept.map_or_else(|| Ok(folder.path().join("vendor.so")), path::absolute)?;
        if !file.exists() {
            build(algorithms, folder.path(), &file)?;
        }
        // SAFETY: the library is built from `PRELUDE`, whose functions have these types.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(&file)?));
            check(
                "opening CUDA and cuBLAS",
                library.get::<extern "C" fn() -> c_int>("baseline_open")?(),
            )?;
            Ok(Self {
                library,
                allocate: *library.get("baseline_allocate")?,
                free: *library.get("baseline_free")?,
                copy: *library.get("baseline_copy")?,
                wait: *library.get("baseline_wait")?,
            })
        }
    }

    /// Gives the algorithm `name` its data and its scratch memory.
    ///
    /// # Safety
    /// At these `sizes` it stays within `inputs`, and within outputs of so many bytes.
    pub unsafe fn prepare(
        &self,
        name: &str,
        sizes: &[usize],
        inputs: &[&[u8]],
        outputs: &[usize],
    ) -> Result<VendorRun<'_>> {
        // SAFETY: every algorithm has this type, each copy fits its array, and a call without scratch
        // memory runs nothing.
        unsafe {
            let mut run = VendorRun {
                vendor: self,
                algorithm: *self.library.get(name)?,
                sizes: sizes.iter().map(|&size| Ok(size.try_into()?)).collect::<Result<_>>()?,
                arrays: Vec::new(),
                bytes: Vec::new(),
                inputs: inputs.len(),
            };
            for input in inputs {
                let array = run.allocate(input.len())?;
                check("an upload", (self.copy)(array, input.as_ptr().cast(), input.len()))?;
            }
            outputs.iter().try_for_each(|&bytes| run.allocate(bytes).map(drop))?;
            let mut scratch = 0;
            check(name, run.call(ptr::null_mut(), &mut scratch))?;
            run.allocate(scratch.max(1))?;
            Ok(run)
        }
    }
}

/// An algorithm and its data.
pub struct VendorRun<'v> {
    vendor: &'v Vendor,
    algorithm: Algorithm,
    sizes: Vec<c_int>,
    /// The inputs, the outputs, and the scratch memory.
    arrays: Vec<Address>,
    bytes: Vec<usize>,
    inputs: usize,
}

impl VendorRun<'_> {
    /// # Safety
    /// `scratch` is null, or has as many `bytes` as the algorithm needs.
    unsafe fn call(&self, scratch: Address, bytes: &mut usize) -> c_int {
        let (arrays, sizes) = (self.arrays.as_ptr(), self.sizes.as_ptr());
        // SAFETY: the caller's promise, and that of `prepare`'s for the arrays.
        unsafe { (self.algorithm)(arrays, self.sizes[0], sizes, scratch, bytes) }
    }

    fn allocate(&mut self, bytes: usize) -> Result<Address> {
        let mut array = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        check("an allocation", unsafe { (self.vendor.allocate)(&mut array, bytes) })?;
        self.arrays.push(array);
        self.bytes.push(bytes);
        Ok(array)
    }

    /// The number that the last run gave the host.
    pub fn returned(&self) -> Result<u64> {
        // SAFETY: the function has this type.
        Ok(unsafe { self.vendor.library.get::<extern "C" fn() -> u64>("baseline_returned") }?())
    }

    /// The contents of an output.
    pub fn output<T: Pod>(&self, index: usize) -> Result<Vec<T>> {
        self.array(self.inputs + index)
    }

    /// The contents of an input, which the algorithm may have changed.
    pub fn array<T: Pod>(&self, index: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.bytes[index] / size_of::<T>()];
        self.download(index, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    /// Copies the start of an input or, counting on from those, of an output.
    pub fn download(&self, index: usize, to: &mut [u8]) -> Result<()> {
        let len = to.len().min(self.bytes[index]);
        // SAFETY: both have that many bytes, and the copy has ended when the call returns.
        check("a download", unsafe {
            (self.vendor.copy)(to.as_mut_ptr().cast(), self.arrays[index], len)
        })
    }
}

impl Launcher for VendorRun<'_> {
    fn run(&self, count: u32) -> Result<()> {
        let last = self.arrays.len() - 1;
        let (scratch, mut bytes) = (self.arrays[last], self.bytes[last]);
        for _ in 0..count {
            // SAFETY: the algorithm asked for that much.
            check("a launch", unsafe { self.call(scratch, &mut bytes) })?;
        }
        check("waiting", (self.vendor.wait)())
    }
}

impl Drop for VendorRun<'_> {
    fn drop(&mut self) {
        for &array in &self.arrays {
            // SAFETY: the array is ours, and freeing it waits for the device.
            unsafe { (self.vendor.free)(array) };
        }
    }
}
