//! Modules, their build logs and their kernels.

use std::ffi::{CStr, c_char};
use std::slice;
use std::sync::Arc;

use level_zero_sys::*;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{AddressingModel, ExecutionMode, ExecutionModel};

use crate::device::{DEVICE, GpuModel, SPIRV_VERSION};
use crate::executor;
use crate::list::Work;
use crate::memory::Kind;
use crate::state::{
    CallError, CallResult, Handle, State, code, handle_call, handle_release, live, require,
    require_type,
};

/// This device's native code is SPIR-V after these bytes, so neither format passes for the other.
const NATIVE_PREFIX: &[u8] = b"native: ";

pub(crate) struct Module {
    binary: Vec<u8>,
    pub(crate) context: Handle,
    pub(crate) entry: Arc<Entry>,
}

/// A module's one kernel.
pub(crate) struct Entry {
    name: String,
    arguments: usize,
    group_size: [u32; 3],
    pub(crate) compiled: Box<dyn sycl_hal::Kernel>,
}

pub(crate) struct Kernel {
    pub(crate) module: Handle,
    pub(crate) entry: Arc<Entry>,
    pub(crate) arguments: Vec<Option<u64>>,
    pub(crate) has_group_size: bool,
    pub(crate) indirect_access: Kind,
}

/// Fails with the build log.
fn build(bytes: &[u8], flags: &CStr) -> Result<Entry, String> {
    for flag in flags.to_string_lossy().split_whitespace() {
        match flag {
            "-ze-opt-greater-than-4GB-buffer-required" => {}
            "-ze-fp32-correctly-rounded-divide-sqrt" if GpuModel::get().has_new_driver() => {}
            _ => return Err(format!("this device has no flag {flag}")),
        }
    }
    let module = dr::load_bytes(bytes).map_err(|error| format!("not SPIR-V: {error}"))?;
    if module.header.as_ref().is_none_or(|header| header.version() > SPIRV_VERSION) {
        return Err("the SPIR-V is too new".into());
    }
    let addressing = module.memory_model.as_ref().map(|model| &model.operands[0]);
    if addressing != Some(&AddressingModel::Physical64.into()) {
        return Err("the addressing model is not Physical64".into());
    }
    let (function, name) = match module.entry_points.first().map(|entry| &entry.operands[..]) {
        Some([Operand::ExecutionModel(ExecutionModel::Kernel), id, name, ..]) => {
            (id.id_ref_any(), name.unwrap_literal_string().to_owned())
        }
        _ => return Err("there is no kernel".into()),
    };
    let function = module.functions.iter().find(|it| it.def_id() == function);
    let arguments = function.ok_or("the kernel has no body")?.parameters.len();
    let group_size = module.execution_modes.iter().find_map(|mode| match &mode.operands[1..] {
        [Operand::ExecutionMode(ExecutionMode::LocalSize), x, y, z] => {
            Some([x, y, z].map(Operand::unwrap_literal_bit32))
        }
        _ => None,
    });
    let group_size = group_size.ok_or("this driver needs the kernel to state its group size")?;
    let compiled = executor::compile(bytes, arguments, group_size).map_err(|it| it.to_string())?;
    Ok(Entry { name, arguments, group_size, compiled })
}

pub(crate) unsafe extern "C" fn create(
    context: Handle,
    device: Handle,
    description: &ze_module_desc_t,
    module: &mut Handle,
    log: Option<&mut Handle>,
) -> ze_result_t {
    let &ze_module_desc_t { stype, format, inputSize, pInputModule, pBuildFlags, .. } = description;
    let create = || {
        State::lock().check_context(context)?;
        require_type(stype, ZE_STRUCTURE_TYPE_MODULE_DESC)?;
        require(device == DEVICE, "the device is not this driver's")?;
        // SAFETY: the specification requires valid pointers of the caller.
        let (mut code, flags) = unsafe {
            let flags = if pBuildFlags.is_null() { c"" } else { CStr::from_ptr(pBuildFlags) };
            (slice::from_raw_parts(pInputModule, inputSize), flags)
        };
        if format == ZE_MODULE_FORMAT_NATIVE {
            let foreign = CallError::Failed(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY);
            code = code.strip_prefix(NATIVE_PREFIX).ok_or(foreign)?;
        }
        let (built, binary) = (build(code, flags), [NATIVE_PREFIX, code].concat());
        let state = &mut *State::lock();
        if let Some(log) = log {
            *log = state.new_handle();
            state.logs.insert(*log, built.as_ref().err().cloned().unwrap_or_default());
        }
        let entry = built.map_err(|_| CallError::Failed(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE))?;
        *module = state.new_handle();
        state.modules.insert(*module, Module { binary, context, entry: Arc::new(entry) });
        Ok(())
    };
    code(create())
}

pub(crate) extern "C" fn destroy(module: Handle) -> ze_result_t {
    handle_release(|state| {
        let is_bare = state.kernels.values().all(|kernel| kernel.module != module);
        require(is_bare, "a module is destroyed before its kernels")?;
        require(state.modules.remove(&module).is_some(), "the module is not live")
    })
}

pub(crate) unsafe extern "C" fn native_binary(
    module: Handle,
    size: &mut usize,
    out: *mut u8,
) -> ze_result_t {
    handle_call(|state| {
        let binary = &live(&mut state.modules, module)?.binary;
        if !out.is_null() {
            require(*size >= binary.len(), "there is no room for the binary")?;
            // SAFETY: the caller states that there is room.
            unsafe { out.copy_from_nonoverlapping(binary.as_ptr(), binary.len()) };
        }
        *size = binary.len();
        Ok(())
    })
}

pub(crate) unsafe extern "C" fn read_log(
    log: Handle,
    size: &mut usize,
    out: *mut c_char,
) -> ze_result_t {
    handle_call(|state| {
        let text = live(&mut state.logs, log)?.clone() + "\0";
        if !out.is_null() {
            require(*size >= text.len(), "there is no room for the log")?;
            // SAFETY: the caller states that there is room.
            unsafe { out.copy_from_nonoverlapping(text.as_ptr().cast(), text.len()) };
        }
        *size = text.len();
        Ok(())
    })
}

pub(crate) extern "C" fn destroy_log(log: Handle) -> ze_result_t {
    handle_release(|state| require(state.logs.remove(&log).is_some(), "the log is not live"))
}

pub(crate) unsafe extern "C" fn create_kernel(
    module: Handle,
    description: &ze_kernel_desc_t,
    kernel: &mut Handle,
) -> ze_result_t {
    handle_call(|state| {
        require_type(description.stype, ZE_STRUCTURE_TYPE_KERNEL_DESC)?;
        let entry = live(&mut state.modules, module)?.entry.clone();
        // SAFETY: the specification requires valid pointers of the caller.
        if unsafe { CStr::from_ptr(description.pKernelName) }.to_bytes() != entry.name.as_bytes() {
            return Err(CallError::Failed(ZE_RESULT_ERROR_INVALID_KERNEL_NAME));
        }
        let arguments = vec![None; entry.arguments];
        *kernel = state.new_handle();
        let new = Kernel { module, entry, arguments, has_group_size: false, indirect_access: 0 };
        state.kernels.insert(*kernel, new);
        Ok(())
    })
}

pub(crate) extern "C" fn destroy_kernel(kernel: Handle) -> ze_result_t {
    handle_release(|state| {
        let launches =
            |work: &Work| matches!(work, Work::Launch { handle, .. } if *handle == kernel);
        let used = state.unfinished().any(|command| launches(&command.work));
        require(!used, "a kernel is destroyed while a command uses it")?;
        require(state.kernels.remove(&kernel).is_some(), "the kernel is not live")
    })
}

fn with_kernel(kernel: Handle, call: impl FnOnce(&mut Kernel) -> CallResult) -> ze_result_t {
    handle_call(|state| call(live(&mut state.kernels, kernel)?))
}

pub(crate) extern "C" fn set_group_size(kernel: Handle, x: u32, y: u32, z: u32) -> ze_result_t {
    with_kernel(kernel, |kernel| {
        kernel.has_group_size = [x, y, z] == kernel.entry.group_size;
        require(kernel.has_group_size, "the group size is not the one that the kernel states")
    })
}

pub(crate) unsafe extern "C" fn set_argument(
    kernel: Handle,
    index: u32,
    size: usize,
    value: *const u64,
) -> ze_result_t {
    with_kernel(kernel, |kernel| {
        require((index as usize) < kernel.arguments.len(), "the kernel has no such argument")?;
        require(size == size_of::<u64>() && !value.is_null(), "an argument is not of its size")?;
        // SAFETY: the caller states that it is so large.
        kernel.arguments[index as usize] = Some(unsafe { value.read_unaligned() });
        Ok(())
    })
}

pub(crate) extern "C" fn set_indirect_access(kernel: Handle, kinds: Kind) -> ze_result_t {
    handle_call(|state| {
        live(&mut state.kernels, kernel).map(|kernel| kernel.indirect_access = kinds)
    })
}

pub(crate) extern "C" fn kernel_properties(
    kernel: Handle,
    all: &mut ze_kernel_properties_t,
) -> ze_result_t {
    with_kernel(kernel, |Kernel { entry, .. }| {
        all.numKernelArgs = entry.arguments as u32;
        [all.requiredGroupSizeX, all.requiredGroupSizeY, all.requiredGroupSizeZ] = entry.group_size;
        require_type(all.stype, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES)
    })
}
