//! LLVM's NVPTX back end: its data layout and costs serve every GPU target, its code generator one.

use std::ffi::CStr;
use std::ptr::null_mut;

use super::module::take_buffer;
use super::sys::{self, Ref};
use super::{LlvmError, Module};

const TRIPLE: &CStr = c"nvptx64-nvidia-cuda";

/// The oldest GPU with independent thread scheduling and a memory model. Drivers compile it for newer ones.
const PROCESSOR: &CStr = c"sm_70";
const FEATURES: &CStr = c"+ptx70";

/// A target machine.
pub(crate) struct Machine {
    pub(super) raw: Ref,
}

impl Machine {
    pub(crate) fn nvptx() -> Result<Self, LlvmError> {
        const AGGRESSIVE: i32 = 3;
        let (mut target, mut error) = (null_mut(), null_mut());
        let [triple, processor, features] = [TRIPLE, PROCESSOR, FEATURES].map(CStr::as_ptr);
        // SAFETY: the strings are static, and the target is used only if it was found.
        unsafe {
            if sys::GetTargetFromTriple(triple, &mut target, &mut error) != 0 {
                return Err(LlvmError(sys::take_message(error)));
            }
            Ok(Self {
                raw: sys::CreateTargetMachine(
                    target, triple, processor, features, AGGRESSIVE, 0, 0,
                ),
            })
        }
    }

    /// Gives `module` this machine's triple and data layout. Rust's types keep their layout, since
    /// rustc has already turned every field into a byte offset.
    pub(crate) fn adopt(&self, module: &mut Module) {
        // SAFETY: the module copies the layout before it is freed.
        unsafe {
            let layout = sys::CreateTargetDataLayout(self.raw);
            sys::SetTarget(module.raw, TRIPLE.as_ptr());
            sys::SetModuleDataLayout(module.raw, layout);
            sys::DisposeTargetData(layout);
        }
    }

    /// Generates assembly, which uses the module up.
    pub(crate) fn assembly(&self, module: Module) -> Result<String, LlvmError> {
        const ASSEMBLY: i32 = 0;
        let (mut error, mut buffer) = (null_mut(), null_mut());
        // SAFETY: the buffer is read only on success, the message only on failure.
        let text = unsafe {
            if sys::TargetMachineEmitToMemoryBuffer(
                self.raw,
                module.raw,
                ASSEMBLY,
                &mut error,
                &mut buffer,
            ) != 0
            {
                return Err(LlvmError(sys::take_message(error)));
            }
            take_buffer(buffer)
        };
        module.context.check(false)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: this is the machine's one owner.
        unsafe { sys::DisposeTargetMachine(self.raw) }
    }
}
