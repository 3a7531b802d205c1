//! The only code that calls LLVM: a wrapper over the C API of the library that rustc loads.
//!
//! [`Value`], [`Block`] and [`Type`] are copyable handles that borrow their [`Module`]. Running
//! LLVM's passes or linking needs the module mutably, so no handle outlives those. Each method checks
//! that its handle is of the kind that the C API assumes, and panics if not; a panic is reported as a
//! bug in this compiler. One rule is left to callers: a handle is not used after its `erase`.

mod block;
mod builder;
mod constant;
mod debug;
mod error;
mod function;
mod instruction;
#[cfg(test)]
mod jit;
mod library;
mod line_table;
mod locate;
mod machine;
mod module;
mod numbering;
mod opcode;
mod sys;
mod types;
mod value;
mod version;

pub(crate) use self::block::Block;
pub(crate) use self::builder::Builder;
pub(crate) use self::debug::DebugLocation;
pub use self::error::LlvmLibraryError;
pub(crate) use self::function::Linkage;
#[cfg(test)]
pub(crate) use self::jit::{Executable, Memory};
pub(crate) use self::library::{load, on_fatal_error, open, version};
pub use self::locate::{LLVM_VARIABLE, chosen_llvm, locate_llvm};
pub(crate) use self::machine::Machine;
pub(crate) use self::module::{Context, LlvmError, Module};
pub(crate) use self::opcode::{AtomicOp, FloatPredicate, IntPredicate, Opcode, Ordering};
pub(crate) use self::types::{Space, Type, TypeKind, common_alignment};
pub(crate) use self::value::{Value, ValueKind};
pub use self::version::LlvmVersion;
