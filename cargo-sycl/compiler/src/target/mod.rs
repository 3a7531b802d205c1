//! Code generators, a folder for each.
//!
//! A target is given an optimised module with one definition, [`kernel`](crate::builtin::kernel), a
//! `void ()` function that ends only by returning. It calls LLVM's intrinsics and the builtins that are
//! marked "for targets". Its one global is [`LOCAL_MEMORY`](crate::builtin::LOCAL_MEMORY); its
//! `alloca`s are of constant size and in the entry block; device memory is reached by `inttoptr`.

mod spirv;

use sycl_abi::needs::Needs;

/// What a target makes of a kernel.
pub(crate) struct Code {
    pub(crate) bytes: Vec<u8>,
    pub(crate) needs: Needs,
}
