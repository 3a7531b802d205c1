//! Contexts and modules: parsing, linking, verifying and running LLVM's passes.

use std::cell::RefCell;
use std::ffi::CString;
use std::fmt;
use std::ptr::null_mut;
use std::rc::Rc;

use super::sys::{self, Ref};
use super::{Linkage, Machine, Space, Type, Value};

/// An error message from LLVM.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct LlvmError(pub(crate) String);

/// Owns types and constants. It stays on one thread, and only modules of one context can be linked.
pub(crate) struct Context {
    raw: Ref,
    errors: Box<RefCell<Vec<String>>>,
}

impl Context {
    pub(crate) fn new() -> Rc<Self> {
        extern "C" fn report(info: Ref, errors: Ref) {
            const SEVERITY_ERROR: i32 = 0;
            // SAFETY: `errors` is the box below, which lives as long as the context that calls this.
            unsafe {
                if sys::GetDiagInfoSeverity(info) == SEVERITY_ERROR {
                    let errors = &*errors.cast::<RefCell<Vec<String>>>();
                    errors.borrow_mut().push(sys::take_message(sys::GetDiagInfoDescription(info)));
                }
            }
        }
        let errors = Box::<RefCell<Vec<String>>>::default();
        // SAFETY: the box does not move when its owner does.
        let raw = unsafe {
            let raw = sys::ContextCreate();
            sys::ContextSetDiagnosticHandler(raw, report, (&raw const *errors).cast_mut().cast());
            raw
        };
        Rc::new(Self { raw, errors })
    }

    /// A context that drops the names of instructions and blocks, which is faster. It cannot parse text.
    pub(crate) fn without_names() -> Rc<Self> {
        let context = Self::new();
        // SAFETY: the context is live.
        unsafe { sys::ContextSetDiscardValueNames(context.raw, 1) };
        context
    }

    /// The errors reported since the last call, if there were any or the last call `failed`.
    pub(super) fn check(&self, failed: bool) -> Result<(), LlvmError> {
        let errors = self.errors.take();
        if failed || !errors.is_empty() { Err(LlvmError(errors.join("; "))) } else { Ok(()) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: each module holds its context, so none is left.
        unsafe { sys::ContextDispose(self.raw) }
    }
}

/// Functions and globals.
pub(crate) struct Module {
    pub(super) raw: Ref,
    pub(super) context: Rc<Context>,
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and pipelines hold no nul")
}

impl Module {
    pub(crate) fn new(context: &Rc<Context>) -> Self {
        // SAFETY: the context is live.
        let raw = unsafe { sys::ModuleCreateWithNameInContext(c"kernel".as_ptr(), context.raw) };
        Self { raw, context: Rc::clone(context) }
    }

    /// Reads IR, as text or as bitcode.
    pub(crate) fn parse(context: &Rc<Context>, ir: &[u8]) -> Result<Self, LlvmError> {
        let (mut raw, mut error) = (null_mut(), null_mut());
        // SAFETY: the buffer is a copy, which the parser frees.
        unsafe {
            let name = c"kernel".as_ptr();
            let buffer =
                sys::CreateMemoryBufferWithMemoryRangeCopy(ir.as_ptr().cast(), ir.len(), name);
            if sys::ParseIRInContext(context.raw, buffer, &mut raw, &mut error) != 0 {
                return Err(LlvmError(sys::take_message(error)));
            }
        }
        Ok(Self { raw, context: Rc::clone(context) })
    }

    /// Links `bitcode` into this module. `prepare` sees it first, with its functions' bodies not yet
    /// read; a body is read only if the linker needs it.
    pub(crate) fn link(
        &mut self,
        bitcode: &[u8],
        prepare: impl FnOnce(&Self, &Self),
    ) -> Result<(), LlvmError> {
        let mut raw = null_mut();
        // SAFETY: the new module owns the buffer, and is gone before `bitcode` is.
        let failed = unsafe {
            let (data, name) = (bitcode.as_ptr().cast(), c"bitcode".as_ptr());
            let buffer = sys::CreateMemoryBufferWithMemoryRange(data, bitcode.len(), name, 0);
            sys::GetBitcodeModuleInContext2(self.context.raw, buffer, &mut raw) != 0
        };
        self.context.check(failed)?;
        let mut source = Self { raw, context: Rc::clone(&self.context) };
        prepare(self, &source);
        // SAFETY: both are of one context. The linker frees the source, so its owner forgets it.
        let failed = unsafe {
            sys::SetModuleInlineAsm2(source.raw, c"".as_ptr(), 0);
            sys::LinkModules2(self.raw, std::mem::replace(&mut source.raw, null_mut())) != 0
        };
        self.context.check(failed)
    }

    /// Runs a pass pipeline, written as for `opt -passes`, with the cost model of `machine` if
    /// there is one.
    pub(crate) fn run(&mut self, passes: &str, machine: Option<&Machine>) -> Result<(), LlvmError> {
        let machine = machine.map_or(null_mut(), |machine| machine.raw);
        // SAFETY: no handle into the module is live, and each thing made here is freed once.
        unsafe {
            let options = sys::CreatePassBuilderOptions();
            // A GPU hides latency with other work-items, so interleaving gains nothing.
            sys::PassBuilderOptionsSetLoopInterleaving(options, 0);
            let error = sys::RunPasses(self.raw, c_string(passes).as_ptr(), machine, options);
            sys::DisposePassBuilderOptions(options);
            if !error.is_null() {
                let text = sys::GetErrorMessage(error);
                let message = std::ffi::CStr::from_ptr(text).to_string_lossy().into_owned();
                sys::DisposeErrorMessage(text);
                return Err(LlvmError(message));
            }
        }
        self.context.check(false)
    }

    pub(crate) fn verify(&self) -> Result<(), LlvmError> {
        const RETURN_STATUS: i32 = 2;
        let mut error = null_mut();
        // SAFETY: the verifier only reads, and its message is ours.
        let (broken, message) = unsafe {
            (sys::VerifyModule(self.raw, RETURN_STATUS, &mut error) != 0, sys::take_message(error))
        };
        if broken { Err(LlvmError(message)) } else { Ok(()) }
    }

    pub(crate) fn bitcode(&self) -> Vec<u8> {
        // SAFETY: the buffer is new.
        unsafe { take_buffer(sys::WriteBitcodeToMemoryBuffer(self.raw)) }
    }

    pub(crate) fn strip_debug_info(&mut self) {
        // SAFETY: no handle into the module is live.
        unsafe { sys::StripModuleDebugInfo(self.raw) };
    }

    pub(crate) fn functions(&self) -> Vec<Value<'_>> {
        // SAFETY: the module's own list.
        self.values(unsafe { sys::list(sys::GetFirstFunction(self.raw), sys::GetNextFunction) })
    }

    /// The functions that have a body.
    pub(crate) fn definitions(&self) -> Vec<Value<'_>> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub(crate) fn globals(&self) -> Vec<Value<'_>> {
        // SAFETY: the module's own list.
        self.values(unsafe { sys::list(sys::GetFirstGlobal(self.raw), sys::GetNextGlobal) })
    }

    pub(crate) fn aliases(&self) -> Vec<Value<'_>> {
        // SAFETY: the module's own list.
        self.values(unsafe {
            sys::list(sys::GetFirstGlobalAlias(self.raw), sys::GetNextGlobalAlias)
        })
    }

    pub(crate) fn function(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: a string and its length.
        self.optional(unsafe {
            sys::GetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    pub(crate) fn global(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: a string and its length.
        self.optional(unsafe {
            sys::GetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    /// The function called `name`, declared with type `ty` if there is none.
    pub(crate) fn declare<'m>(&'m self, name: &str, ty: Type<'m>) -> Value<'m> {
        self.function(name).unwrap_or_else(|| {
            ty.expect_function();
            // SAFETY: `ty` is a function type.
            self.value(unsafe { sys::AddFunction(self.raw, c_string(name).as_ptr(), ty.raw) })
        })
    }

    /// One of LLVM's intrinsics, by its name without type suffixes and the types that it is overloaded on.
    pub(crate) fn intrinsic<'m>(&'m self, name: &str, overloads: &[Type<'m>]) -> Value<'m> {
        let types: Vec<_> = overloads.iter().map(|ty| ty.raw).collect();
        // SAFETY: the id is checked, and the arrays come with their lengths.
        self.value(unsafe {
            let id = sys::LookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert_ne!(id, 0, "this LLVM has no intrinsic `{name}`");
            sys::GetIntrinsicDeclaration(self.raw, id, types.as_ptr(), types.len())
        })
    }

    /// Declares a new global variable.
    pub(crate) fn add_global<'m>(&'m self, name: &str, ty: Type<'m>, space: Space) -> Value<'m> {
        let name = c_string(name);
        // SAFETY: the type is of this context.
        self.value(unsafe {
            sys::AddGlobalInAddressSpace(self.raw, ty.raw, name.as_ptr(), space as u32)
        })
    }

    /// Defines an internal constant that holds `first`, and right after it the bytes of `rest`.
    pub(crate) fn add_constant<'m>(&'m self, first: Value<'m>, rest: &[u8]) -> Value<'m> {
        assert!(first.is_constant());
        let context = self.raw_context();
        // SAFETY: the fields are constants, and each array comes with its length.
        let contents = self.value(unsafe {
            let rest = sys::ConstStringInContext2(context, rest.as_ptr().cast(), rest.len(), 1);
            sys::ConstStructInContext(context, [first.raw, rest].as_ptr(), 2, 1)
        });
        let global = self.add_global("", contents.ty(), Space::Generic);
        // SAFETY: a variable, and a constant of its type.
        unsafe {
            sys::SetInitializer(global.raw, contents.raw);
            sys::SetGlobalConstant(global.raw, 1);
        }
        global.set_linkage(Linkage::Internal);
        global
    }

    pub(super) fn raw_context(&self) -> Ref {
        self.context.raw
    }

    pub(super) fn value(&self, raw: Ref) -> Value<'_> {
        self.optional(raw).expect("LLVM returned a value")
    }

    pub(super) fn optional(&self, raw: Ref) -> Option<Value<'_>> {
        (!raw.is_null()).then_some(Value { raw, module: self })
    }

    pub(super) fn values(&self, raw: Vec<Ref>) -> Vec<Value<'_>> {
        raw.into_iter().map(|raw| self.value(raw)).collect()
    }
}

/// # Safety
/// `buffer` is a memory buffer that is not used again.
pub(super) unsafe fn take_buffer(buffer: Ref) -> Vec<u8> {
    // SAFETY: the bytes are copied before the buffer is freed.
    unsafe {
        let bytes = sys::bytes(sys::GetBufferStart(buffer), sys::GetBufferSize(buffer)).to_vec();
        sys::DisposeMemoryBuffer(buffer);
        bytes
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        // SAFETY: the module is live.
        Self { raw: unsafe { sys::CloneModule(self.raw) }, context: Rc::clone(&self.context) }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: this is the module's one owner, and null is allowed.
        unsafe { sys::DisposeModule(self.raw) }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the text is ours.
        f.write_str(&unsafe { sys::take_message(sys::PrintModuleToString(self.raw)) })
    }
}
