//! The PTX target, through LLVM's NVPTX back end. The driver compiles the PTX for the GPU at hand.

mod builtins;
mod copies;
mod entry;
mod float;
mod indices;
mod integers;
pub(crate) mod legalise;
mod loops;
mod matrices;
mod memory;
mod sm90a;
mod warps;

use sycl_abi::table::ImageFormat;

use super::gpu::{Code, Gpu, Kernel};
use crate::analysis::feature_uses;
use crate::diagnostic::Result;
use crate::ir::builtin::Builtin;
use crate::ir::capabilities::{Capabilities, IndexRange, NativeOps};
use crate::ir::workarounds::Workarounds;
use crate::passes::kernel::{line_info, text};
use crate::passes::optimise::address_spaces;
use crate::passes::workarounds;

/// NVIDIA's GPUs, through CUDA.
pub(super) struct Nvptx;

impl Gpu for Nvptx {
    const FORMAT: ImageFormat = ImageFormat::Ptx;
    const EXTENSION: &str = "ptx";
    const IS_SPECIALISABLE: bool = true;

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            native_ops: NativeOps {
                sub_group_width: Some(32),
                relative_shuffles: true,
                match_byte: true,
                voting_barrier: true,
                async_copies: true,
            },
            matrix_units: true,
            bf16_matrix_units: true,
            sm90a: true,
            indices: IndexRange::Unsigned,
            tunes_accesses: true,
            // The driver takes about four seconds to compile this much.
            max_compiled_text: Some(7 * text::HIGH_COST),
        }
    }

    fn workarounds(&self) -> Workarounds {
        Workarounds::HIDE_SIGNED_ZEROS
            | Workarounds::SEPARATE_CONVERSIONS
            | Workarounds::ABS_AS_MAX
            | Workarounds::HIDE_CONVERTED_CONSTANTS
            | Workarounds::SHIFT_WHOLE_WORDS_FIRST
            | Workarounds::WIDEN_16_BIT_ARITHMETIC
            | Workarounds::REDUCIBLE_BARRIER_LOOPS
            | Workarounds::FREEZE_INDEX_XORS
    }

    fn emit(&self, kernel: Kernel<'_>) -> Result<Code> {
        let Kernel { mut module, parameters, machine, workarounds, done } = kernel;
        // Every GPU that runs this PTX has all these features, unless the user masks some.
        let needs = feature_uses::needs(&module);
        let is_specialisable = Builtin::Specialisable.is_called_in(&module);
        if workarounds.contains(Workarounds::REDUCIBLE_BARRIER_LOOPS) {
            loops::make_reducible(&mut module)?;
        }
        workarounds::floats(&module, workarounds);
        let sm90a = sm90a::lower(&module)?;
        copies::lower(&module);
        let needs_ampere = matrices::lower(&module);
        warps::lower(&module);
        builtins::lower(&module);
        entry::add(&mut module, parameters)?;
        legalise::run(&mut module, machine, workarounds)?;
        memory::protect_racing_loads(&module);
        memory::set_atomic_scopes(&module);
        // The back end runs address space inference again.
        address_spaces::hide_constant_addresses(&module);
        if workarounds.contains(Workarounds::FREEZE_INDEX_XORS) {
            indices::freeze_xors(&module);
        }
        line_info::emit(&module);
        done("native", &module)?;
        let ptx =
            entry::mark_directives(&integers::replace(&machine.assembly(module)?, workarounds))?;
        let ptx = match sm90a {
            Some(declarations) => declarations.add_to(&ptx)?,
            None if needs_ampere => ptx.replace(".target sm_70", ".target sm_80"),
            None => ptx,
        };
        let ptx = if is_specialisable { float::forbid_contraction(ptx) } else { ptx };
        Ok(Code { bytes: ptx.into_bytes(), needs })
    }
}
