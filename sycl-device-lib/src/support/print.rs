//! What `print!` and `eprint!` call on a device: the writing side of [`sycl_abi::output`].

use core::fmt::{self, Arguments, Write};
use core::sync::atomic::{AtomicU32, Ordering};

use sycl_abi::intrinsics;
use sycl_abi::launch::LaunchHeader;
use sycl_abi::output::{Fragment, OutputHeader, Stream};

/// Stands for `std::io::_print`.
///
/// # Safety
/// Only on a device.
#[inline(never)]
pub unsafe fn to_stdout(arguments: Arguments<'_>) {
    Call(0).print(arguments, Stream::Stdout);
}

/// Stands for `std::io::_eprint`.
///
/// # Safety
/// Only on a device.
#[inline(never)]
pub unsafe fn to_stderr(arguments: Arguments<'_>) {
    Call(0).print(arguments, Stream::Stderr);
}

/// A call of `print!` on a device: its [`Fragment::call`], or zero before its first fragment.
struct Call(u32);

impl Call {
    #[inline]
    fn print(mut self, arguments: Arguments<'_>, stream: Stream) {
        match arguments.as_str() {
            Some(text) => self.append(text.len() as u32, text.as_bytes()),
            None => fmt::write(&mut self, arguments)
                .unwrap_or_else(|_| panic!("a formatting trait implementation returned an error")),
        }
        self.append(stream as u32, &[]);
    }

    #[inline]
    fn append(&mut self, length: u32, text: &[u8]) {
        const START: usize = size_of::<Fragment>();
        let size = START.wrapping_add(text.len()).wrapping_add(3) & !3;
        // SAFETY: this is a device, and the runtime gives a launch that reads this word its output. The
        // bytes that are written are within the capacity, and no other fragment is given them.
        unsafe {
            let address = intrinsics::launch_word(LaunchHeader::OUTPUT);
            let header = intrinsics::global_address(address).cast::<OutputHeader>();
            let (capacity, used) =
                ((*header).capacity, AtomicU32::from_ptr(&raw mut (*header).used));
            // Once it is full, the count stays as it is and cannot wrap.
            if used.load(Ordering::Relaxed) > capacity {
                return;
            }
            let offset = used.fetch_add(size as u32, Ordering::Relaxed);
            if (offset as usize).wrapping_add(size) > capacity as usize {
                return;
            }
            if self.0 == 0 {
                self.0 = offset.wrapping_add(1);
            }
            let fragment = header.add(1).cast::<u8>().add(offset as usize);
            fragment.cast::<Fragment>().write(Fragment { call: self.0, length });
            fragment.add(START).copy_from_nonoverlapping(text.as_ptr(), text.len());
        }
    }
}

impl Write for Call {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.append(text.len() as u32, text.as_bytes());
        Ok(())
    }
}
