//! Loads an image's machine code into executable memory, and runs its work-groups on the thread pool.

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sycl_hal::abi::table::TableError;
use sycl_hal::abi::table::cpu::{ALIGNMENT, Entry, Groups, Header, IMPORTS};
use sycl_hal::{Error, Kernel, KernelSource, Result};

use crate::os::{self, Code, ExactMulAdd};
use crate::pool::Pool;

/// A thread checks whether the launch has failed after so many work-items.
const ITEMS_PER_CALL: u64 = 1 << 18;

#[derive(Clone)]
pub(crate) struct CpuKernel {
    _code: Arc<Code>,
    entry: Entry,
    group_size: [u64; 3],
    /// Where private memory starts in a thread's scratch, after work-group memory.
    private: usize,
}

impl Kernel for CpuKernel {}

impl CpuKernel {
    pub(crate) fn load(source: &KernelSource<'_>, pool: &Pool) -> Result<Self> {
        let image = &source.image.code;
        let header = Header::of(image).ok_or_else(|| Error::Build {
            code: TableError::Damaged.to_string(),
            log: String::new(),
        })?;
        let private = (source.local_bytes as usize).next_multiple_of(ALIGNMENT);
        pool.reserve(header.private_bytes(source.group_size).saturating_add(private as u64))?;

        let mut code = image.to_vec();
        let imports = imports().map(|address| (address.expose_provenance() as u64).to_le_bytes());
        code[offset_of!(Header, imports)..size_of::<Header>()]
            .copy_from_slice(imports.as_flattened());
        let code = os::load_code(&code)?;
        let start = code[header.entry as usize..].as_ptr();
        // SAFETY: the image has such a function there, and it is called only while `code` lives.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(start) };
        Ok(Self {
            _code: Arc::new(code),
            entry,
            group_size: source.group_size.map(u64::from),
            private,
        })
    }

    /// Runs all the groups, or stops soon after one has failed. Only on a thread of `pool`.
    ///
    /// # Safety
    /// As for [`Stream::launch`](sycl_hal::Stream::launch); the kernel was loaded for `pool`.
    pub(crate) unsafe fn run(&self, pool: &Pool, groups: [u32; 3], parameters: &[u64]) {
        let ([width, height, depth], failed) = (groups.map(u64::from), AtomicBool::new(false));
        let most = ITEMS_PER_CALL.div_ceil(self.group_size.iter().product());
        pool.parallel_for(width * height * depth, 1, |mut positions| {
            let mut scratch = pool.scratch();
            let local = scratch.as_mut_ptr();
            while !positions.is_empty() && !failed.load(Ordering::Relaxed) {
                let (x, row) = (positions.start % width, positions.start / width);
                let count = (width - x).min(positions.end - positions.start).min(most);
                let first = [x, row % height, row / height];
                let mut groups = Groups { first, count, size: self.group_size, failed: 0 };
                // SAFETY: `load` made the scratch large enough, it starts on a page, and it is locked.
                unsafe {
                    (self.entry)(parameters.as_ptr(), &mut groups, local, local.add(self.private))
                };
                if groups.failed != 0 {
                    failed.store(true, Ordering::Relaxed);
                }
                positions.start += count;
            }
        });
    }
}

/// The functions that [`IMPORTS`] names.
fn imports() -> [*const (); IMPORTS.len()] {
    macro_rules! for_both_floats {
        ($($method:ident($($argument:ident),*)),*) => {[$(
            for_both_floats!(f64, $method, $($argument),*),
            for_both_floats!(f32, $method, $($argument),*),
        )*]};
        ($ty:ty, $method:ident, $($argument:ident),*) => {{
            sycl_hal::abi::with_image_convention! {
                extern image fn $method($($argument: $ty),*) -> $ty {
                    <$ty>::$method($($argument),*)
                }
            }
            $method as *const ()
        }};
    }
    for_both_floats!(exact_mul_add(a, b, c), floor(x), ceil(x), trunc(x), round_ties_even(x))
}
