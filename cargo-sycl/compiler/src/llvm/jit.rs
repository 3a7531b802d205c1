//! JIT-compiles a test's IR, so that a test can check what a pass's output computes.

use std::env::consts::ARCH;
use std::ffi::CString;
use std::ptr::null_mut;
use std::rc::Rc;

use super::sys::{self, Ref};
use super::{Context, Module};

/// What a test's function reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Memory(pub(crate) [u8; 1024]);

/// The machine code of `void @run(ptr)`, which must access only the [`Memory`] that it is given.
pub(crate) struct Executable {
    engine: Ref,
    run: extern "C" fn(&mut Memory),
    _context: Rc<Context>,
}

impl Executable {
    pub(crate) fn new(mut module: Module) -> Self {
        module.verify().unwrap_or_else(|error| panic!("{error}\n{module}"));
        let ty = module.void().function(&[module.pointer(super::Space::Generic)]);
        assert_eq!(module.function("run").map(|run| run.value_type()), Some(ty));
        let triple = CString::new(format!("{ARCH}-{}", crate::os::JIT_SYSTEM)).unwrap();
        let (mut engine, mut error) = (null_mut(), null_mut());
        // SAFETY: the engine takes the module from its owner, and `run` has the type checked above.
        unsafe {
            sys::SetTarget(module.raw, triple.as_ptr());
            sys::SetDataLayout(module.raw, c"".as_ptr());
            let raw = std::mem::replace(&mut module.raw, null_mut());
            let failed = sys::CreateJITCompilerForModule(&mut engine, raw, 1, &mut error) != 0;
            assert!(!failed, "{}", sys::take_message(error));
            let address = sys::GetFunctionAddress(engine, c"run".as_ptr()) as usize;
            assert_ne!(address, 0);
            let run = std::mem::transmute::<usize, extern "C" fn(&mut Memory)>(address);
            Self { engine, run, _context: Rc::clone(&module.context) }
        }
    }

    pub(crate) fn run(&self, mut memory: Memory) -> Memory {
        (self.run)(&mut memory);
        memory
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: this is the engine's one owner, and its context is still alive.
        unsafe { sys::DisposeExecutionEngine(self.engine) }
    }
}
