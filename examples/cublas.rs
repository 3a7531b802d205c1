//! Has cuBLAS multiply two of our buffers, between kernels of ours. Nothing waits until the end.
//!
//! It needs a CUDA device, and `libcublas` where the system's loader finds it.

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::ptr;

use libloading::Library;
use sycl::prelude::*;
use sycl::{NativeStream, TaskResult};

const N: usize = 256;

type Handle = *mut c_void;
type Matrix = DevicePtr<f32>;

/// The few functions of cuBLAS that this calls.
#[derive(Clone, Copy)]
struct Cublas {
    create: unsafe extern "C" fn(*mut Handle) -> c_int,
    set_stream: unsafe extern "C" fn(Handle, *mut c_void) -> c_int,
    #[rustfmt::skip]
    sgemm: unsafe extern "C" fn(
        Handle, c_int, c_int, c_int, c_int, c_int,
        &f32, Matrix, c_int, Matrix, c_int, &f32, Matrix, c_int,
    ) -> c_int,
}

impl Cublas {
    fn load() -> Result<Self, Box<dyn Error>> {
        let file_name = |version| match cfg!(windows) {
            true => format!("cublas64_{version}.dll"),
            false => format!("libcublas.so.{version}"),
        };
        // SAFETY: cuBLAS asks nothing of the program that loads it, and is never unloaded. The types are
        // those of its header, with each pointer as an address.
        unsafe {
            let library =
                [13, 12, 11].iter().find_map(|version| Library::new(file_name(version)).ok());
            let library = Box::leak(Box::new(library.ok_or("libcublas is not installed")?));
            Ok(Self {
                create: *library.get("cublasCreate_v2")?,
                set_stream: *library.get("cublasSetStream_v2")?,
                sgemm: *library.get("cublasSgemm_v2")?,
            })
        }
    }

    /// Enqueues `c = a * b`. A program that does so more than once would keep the handle.
    ///
    /// # Safety
    /// Each matrix has `N` × `N` elements on the device of `stream`, whose context is current.
    unsafe fn multiply(self, stream: *mut c_void, [a, b, c]: [Matrix; 3]) -> TaskResult {
        let check =
            |status| if status == 0 { Ok(()) } else { Err(format!("cuBLAS gave {status}")) };
        let (mut handle, n) = (ptr::null_mut(), N as c_int);
        // SAFETY: the caller's promise. cuBLAS is column-major, so it gets the factors the other way round.
        unsafe {
            check((self.create)(&mut handle))?;
            check((self.set_stream)(handle, stream))?;
            Ok(check((self.sgemm)(handle, 0, 0, n, n, n, &1.0, b, n, a, n, &0.0, c, n))?)
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (queue, cublas) = (Queue::on(&Device::select("cuda")?)?, Cublas::load()?);
    println!("device: {}", queue.device().name());

    let cycle = |period| queue.collect(|h| h.parallel_map(N * N, move |i| (i % period) as f32));
    let (a, b) = (cycle(7)?, cycle(11)?);
    let (product, total) = (Buffer::<f32>::zeroed(N * N), Buffer::zeroed(1));

    queue.submit(|h| {
        let matrices = [h.read_ptr(&a), h.read_ptr(&b), h.write_ptr(&product)];
        // SAFETY: cuBLAS uses the three buffers as they were declared, and any bytes are an `f32`.
        unsafe {
            h.native(move |stream| match stream {
                NativeStream::Cuda(stream) => cublas.multiply(stream, matrices),
                _ => Err("this is not a CUDA device".into()),
            })
        }
    })?;
    queue.submit(|h| {
        let product = h.read(&product);
        h.parallel_reduce(N * N, &total, 0, move |i| product[i] as u64, |a, b| a + b)
    })?;

    println!("first row: {:?} ...", product.slice(..4).to_vec()?);
    println!("total: {}", total.get(0)?);
    Ok(())
}
