//! What `print!` and `eprint!` call on a device: the writing side of [`sycl_abi::output`].

use core::fmt::{self, Arguments, Formatter, Write};
use core::mem::MaybeUninit;
use core::slice;
use core::sync::atomic::{AtomicU32, Ordering};

use sycl_abi::intrinsics;
use sycl_abi::launch::LaunchHeader;
use sycl_abi::output::number::{self, Kind, Options};
use sycl_abi::output::{Fragment, OutputHeader, Stream};

/// Replaces `std::io::_print`.
///
/// # Safety
/// Only on a device.
#[inline(never)]
pub unsafe fn to_stdout(arguments: Arguments<'_>) {
    Call(0).print(arguments, Stream::Stdout);
}

/// Replaces `std::io::_eprint`.
///
/// # Safety
/// Only on a device.
#[inline(never)]
pub unsafe fn to_stderr(arguments: Arguments<'_>) {
    Call(0).print(arguments, Stream::Stderr);
}

/// Replaces the formatting of a number, whose bits are `low` and `high`.
///
/// # Safety
/// All that `f` is given goes to a call of `print!`, through nothing but the indentation of `{:#?}`.
#[inline(never)]
pub unsafe fn number(kind: Kind, low: u64, high: u64, f: &mut Formatter<'_>) -> fmt::Result {
    let mut bytes = MaybeUninit::<[u8; number::MAX_BYTES + 2]>::uninit();
    let (start, mut len) = (bytes.as_mut_ptr().cast::<u8>(), 0);
    let mut push = |byte| {
        // SAFETY: there is room for a number and the two bytes that may follow it.
        unsafe { start.add(len).write(byte) };
        len = len.wrapping_add(1);
    };
    push(number::START);
    number::write_word(kind.0.into(), &mut push);
    number::write_word(Options::of(f).0, &mut push);
    number::write_word(low, &mut push);
    if kind.is_wide() {
        number::write_word(high, &mut push);
    }
    if f.fill() == '\n' {
        push(b'\n');
        push(number::START);
    }
    // SAFETY: so many bytes are written. They are not UTF-8, but by the caller's promise they are only
    // searched for line breaks and copied.
    f.write_str(unsafe { str::from_utf8_unchecked(slice::from_raw_parts(start, len)) })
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
