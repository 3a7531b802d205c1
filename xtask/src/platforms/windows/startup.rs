//! What a Rust program needs of Microsoft's `msvcrt.lib`, which comes only with Visual Studio: the entry
//! points, `atexit`, the directory of thread-local storage and the stack probe. The rest is in `ucrtbase.dll`.
//!
//! This is no module of xtask. `msvc.rs` has it compiled for Windows.

#![no_std]
#![allow(non_upper_case_globals)]

use core::arch::{global_asm, naked_asm};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::null;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

const DLL_PROCESS_DETACH: u32 = 0;
const DLL_PROCESS_ATTACH: u32 = 1;

type Function = Option<extern "C" fn()>;

/// `_onexit_table_t`
type ExitTable = [usize; 3];

unsafe extern "C" {
    fn main(count: c_int, arguments: *const *const c_char) -> c_int;
    fn DllMain(module: *mut c_void, reason: u32, reserved: *mut c_void) -> c_int;

    fn exit(code: c_int) -> !;
    fn _initterm(first: *const Function, end: *const Function);
    fn _crt_atexit(function: Function) -> c_int;
    fn _initialize_onexit_table(table: *mut ExitTable) -> c_int;
    fn _register_onexit_function(table: *mut ExitTable, function: Function) -> c_int;
    fn _execute_onexit_table(table: *mut ExitTable) -> c_int;

    static __xc_a: Function;
    static __xc_z: Function;
}

// The linker sorts the sections of one name by what follows the `$`, so these labels enclose the
// constructors, the thread-local variables and their callbacks.
global_asm!(
    r#"
    .section .drectve,"yni"
    .ascii " /defaultlib:ucrtbase /alternatename:main=succeed /alternatename:DllMain=succeed"

    .globl __xc_a, __xc_z, _tls_used, _tls_index, _fltused, "??_7type_info@@6B@"
    .section .CRT$XCA,"dr"
    .balign 8
__xc_a: .quad 0
    .section .CRT$XCZ,"dr"
    .balign 8
__xc_z: .quad 0
    .section .CRT$XLA,"dr"
    .balign 8
tls_callbacks: .quad 0
    .section .CRT$XLZ,"dr"
    .balign 8
    .quad 0
    .section .tls,"dw"
tls_start: .byte 0
    .section .tls$ZZZ,"dw"
tls_end: .byte 0

    .data
    .balign 8
_tls_used: .quad tls_start, tls_end, _tls_index, tls_callbacks + 8, 0
_tls_index: .long 0
_fltused: .long 0
    # A panic's type descriptor points to this table of C++'s, through which nothing is called.
"??_7type_info@@6B@": .quad 0
    .text
"#,
    options(att_syntax)
);

static IS_DLL: AtomicBool = AtomicBool::new(false);

/// What a DLL has passed to `atexit`. It runs when the DLL is detached.
static mut AT_DETACH: ExitTable = [0; 3];

/// Stands for `main` in a DLL, and for a `DllMain` that is not defined.
#[unsafe(no_mangle)]
extern "C" fn succeed() -> c_int {
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mainCRTStartup() -> ! {
    // SAFETY: the labels enclose a table of constructors. Rust's `main` asks Windows for the arguments.
    unsafe {
        _initterm(&raw const __xc_a, &raw const __xc_z);
        exit(main(0, null()))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _DllMainCRTStartup(
    module: *mut c_void,
    reason: u32,
    reserved: *mut c_void,
) -> c_int {
    // SAFETY: as above, and the loader attaches a DLL once, before it detaches it.
    unsafe {
        if reason == DLL_PROCESS_ATTACH {
            IS_DLL.store(true, Relaxed);
            _initialize_onexit_table(&raw mut AT_DETACH);
            _initterm(&raw const __xc_a, &raw const __xc_z);
        }
        let answer = DllMain(module, reason, reserved);
        if reason == DLL_PROCESS_DETACH {
            _execute_onexit_table(&raw mut AT_DETACH);
        }
        answer
    }
}

#[unsafe(no_mangle)]
extern "C" fn atexit(function: Function) -> c_int {
    // SAFETY: a DLL's table is initialised, and both functions take a lock.
    unsafe {
        match IS_DLL.load(Relaxed) {
            true => _register_onexit_function(&raw mut AT_DETACH, function),
            false => _crt_atexit(function),
        }
    }
}

/// Touches each page of the `rax` bytes below the caller's stack pointer, from the top, so that the guard page
/// moves down. It may change only `r10`, `r11` and the flags.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __chkstk() {
    naked_asm!(
        "lea r10, [rsp + 8]",
        "mov r11, r10",
        "sub r11, rax",
        "2:",
        "sub r10, 4096",
        "cmp r10, r11",
        "cmovb r10, r11",
        "test [r10], al",
        "cmp r10, r11",
        "ja 2b",
        "ret",
    )
}
