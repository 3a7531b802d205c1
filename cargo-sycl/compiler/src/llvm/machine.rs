//! LLVM's target machines. Every GPU target uses NVPTX's data layout and cost model, but only PTX
//! uses its code generator.

use std::ffi::CStr;
use std::ptr::null_mut;

use sycl_abi::table::cpu::InstructionSet;

use super::module::take_buffer;
use super::sys::{self, Ref};
use super::{Context, LlvmError, Module, Space};

const TRIPLE: &CStr = c"nvptx64-nvidia-cuda";

/// The oldest GPU with independent thread scheduling and a memory model. Drivers compile it for newer ones.
const PROCESSOR: &CStr = c"sm_70";
const FEATURES: &CStr = c"+ptx70";

/// A target machine.
pub(crate) struct Machine {
    pub(super) raw: Ref,
    triple: &'static CStr,
}

impl Machine {
    pub(crate) fn nvptx() -> Result<Self, LlvmError> {
        const AGGRESSIVE: i32 = 3;
        const DEFAULT_RELOCATIONS: i32 = 0;
        let names = [PROCESSOR, FEATURES, super::version().nvptx_abi()];
        Self::new(TRIPLE, names, AGGRESSIVE, DEFAULT_RELOCATIONS)
    }

    /// Fails unless pointers have the sizes that the SPIR-V translator relies on. LLVM would
    /// silently ignore an unknown option for short pointers.
    pub(super) fn check_pointers() -> Result<(), LlvmError> {
        let mut module = Module::new(&Context::new());
        Self::nvptx()?.set_target(&mut module);
        let spaces = [Space::Generic, Space::Global, Space::Local, Space::Private];
        match spaces.map(|space| module.pointer(space).bits()) {
            [64, 64, 32, 32] => Ok(()),
            _ => Err(LlvmError("it has no 32-bit pointers to work-group memory".into())),
        }
    }

    /// A CPU with this instruction set, for position-independent code.
    pub(crate) fn cpu(set: InstructionSet) -> Result<Self, LlvmError> {
        const OPTIMISED: i32 = 2;
        const POSITION_INDEPENDENT: i32 = 2;
        const X86: &CStr = c"x86_64-unknown-linux-gnu";
        let (triple, processor, features) = match set {
            InstructionSet::Sse2 => (X86, c"x86-64", c""),
            // Otherwise a gather becomes a branch for each lane. Of these processors, those that lack
            // `prefetchw` ignore it.
            InstructionSet::Avx2 => (X86, c"x86-64-v3", c"+fast-gather,+prfchw"),
            InstructionSet::Avx512 => (X86, c"x86-64-v4", c"-prefer-256-bit,+prfchw"),
            // macOS and Windows keep x18 for themselves.
            InstructionSet::Neon => {
                (c"aarch64-unknown-linux-gnu", c"generic", c"+neon,+reserve-x18")
            }
        };
        Self::new(triple, [processor, features, c""], OPTIMISED, POSITION_INDEPENDENT)
    }

    fn new(
        triple: &'static CStr,
        [processor, features, abi]: [&CStr; 3],
        level: i32,
        relocations: i32,
    ) -> Result<Self, LlvmError> {
        let (mut target, mut error) = (null_mut(), null_mut());
        // SAFETY: the options and the machine copy the strings, the options are freed once, and the
        // target is used only if it was found.
        unsafe {
            if sys::GetTargetFromTriple(triple.as_ptr(), &mut target, &mut error) != 0 {
                return Err(LlvmError(sys::take_message(error)));
            }
            let options = sys::CreateTargetMachineOptions();
            sys::TargetMachineOptionsSetCPU(options, processor.as_ptr());
            sys::TargetMachineOptionsSetFeatures(options, features.as_ptr());
            sys::TargetMachineOptionsSetABI(options, abi.as_ptr());
            sys::TargetMachineOptionsSetCodeGenOptLevel(options, level);
            sys::TargetMachineOptionsSetRelocMode(options, relocations);
            let raw = sys::CreateTargetMachineWithOptions(target, triple.as_ptr(), options);
            sys::DisposeTargetMachineOptions(options);
            Ok(Self { raw, triple })
        }
    }

    /// Gives `module` this machine's triple and data layout. Rust's types keep their layout, since
    /// rustc has already turned every field into a byte offset.
    pub(crate) fn set_target(&self, module: &mut Module) {
        // SAFETY: the module copies the layout before it is freed.
        unsafe {
            let layout = sys::CreateTargetDataLayout(self.raw);
            sys::SetTarget(module.raw, self.triple.as_ptr());
            sys::SetModuleDataLayout(module.raw, layout);
            sys::DisposeTargetData(layout);
        }
    }

    /// Generates assembly, consuming the module.
    pub(crate) fn assembly(&self, module: Module) -> Result<String, LlvmError> {
        const ASSEMBLY: i32 = 0;
        Ok(String::from_utf8_lossy(&self.generate(module, ASSEMBLY)?).into_owned())
    }

    /// Generates an object file, consuming the module.
    pub(crate) fn object(&self, module: Module) -> Result<Vec<u8>, LlvmError> {
        const OBJECT: i32 = 1;
        self.generate(module, OBJECT)
    }

    fn generate(&self, module: Module, kind: i32) -> Result<Vec<u8>, LlvmError> {
        let (mut error, mut buffer) = (null_mut(), null_mut());
        // SAFETY: the buffer is read only on success, the message only on failure.
        let bytes = unsafe {
            if sys::TargetMachineEmitToMemoryBuffer(
                self.raw,
                module.raw,
                kind,
                &mut error,
                &mut buffer,
            ) != 0
            {
                return Err(LlvmError(sys::take_message(error)));
            }
            take_buffer(buffer)
        };
        module.context.check(false)?;
        Ok(bytes)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: this is the machine's one owner.
        unsafe { sys::DisposeTargetMachine(self.raw) }
    }
}
