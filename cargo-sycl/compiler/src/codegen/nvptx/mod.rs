//! PTX, by LLVM's back end. The driver compiles it for the GPU at hand.

mod copies;
mod float;
mod indices;
mod integers;
pub(crate) mod legalise;
mod loops;
mod matrices;
mod warps;

use sycl_abi::table::{ENTRY_NAME, ImageFormat, PTX_CONSTANT_MARK, PTX_DIRECTIVES_MARK};

use super::gpu::{self, Code, Gpu, Kernel};
use crate::Diagnostic;
use crate::analysis::{causes, racing_loads};
use crate::codegen::{Compiled, Shared, Source, Target};
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin, GROUP_SCOPE};
use crate::ir::capabilities::{Capabilities, Indices, Instructions};
use crate::ir::workarounds::Workarounds;
use crate::llvm::TypeKind::{Float, Int};
use crate::llvm::{Builder, Linkage, Module, Opcode, Ordering, Space, Value};
use crate::passes::kernel::{line_info, text};
use crate::passes::legalise::MULTIPLY_HIGH;
use crate::passes::optimise::address_spaces;
use crate::passes::workarounds;

/// NVIDIA's GPUs, through CUDA.
pub(super) struct Nvptx;

impl Target for Nvptx {
    fn format(&self) -> ImageFormat {
        ImageFormat::Ptx
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            instructions: Instructions {
                sub_group_width: Some(32),
                relative_shuffles: true,
                match_byte: true,
                voting_barrier: true,
                async_copies: true,
            },
            matrix_units: true,
            indices: Indices::Unsigned,
            // The driver takes about four seconds over this much.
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

    fn compile(
        &self,
        source: &Source<'_>,
        workarounds: Workarounds,
        shared: &mut Shared,
    ) -> Result<Compiled> {
        gpu::compile(self, source, workarounds, shared)
    }
}

impl Gpu for Nvptx {
    const EXTENSION: &str = "ptx";

    fn emit(&self, kernel: Kernel<'_>) -> Result<Code> {
        let Kernel { mut module, parameters, machine, workarounds, done } = kernel;
        // Every GPU that runs this PTX has them all, unless the user masks some.
        let needs = causes::needs(&module);
        if workarounds.contains(Workarounds::REDUCIBLE_BARRIER_LOOPS) {
            loops::make_reducible(&mut module)?;
        }
        workarounds::floats(&module, workarounds);
        copies::lower(&module);
        matrices::lower(&module);
        warps::lower(&module);
        lower_builtins(&module);
        add_entry(&mut module, parameters)?;
        legalise::run(&mut module, machine, workarounds)?;
        protect_racing_loads(&module);
        set_atomic_scopes(&module);
        // The back end infers address spaces once more.
        address_spaces::hide_constant_addresses(&module);
        if workarounds.contains(Workarounds::FREEZE_INDEX_XORS) {
            indices::freeze_xors(&module);
        }
        line_info::emit(&module);
        done("native", &module)?;
        let ptx = mark_directives(&integers::replace(&machine.assembly(module)?, workarounds))?;
        Ok(Code { bytes: ptx.into_bytes(), needs })
    }
}

fn constant(call: Value<'_>) -> usize {
    call.operand(0).as_u64().expect("the operand of this builtin is a constant") as usize
}

fn lower_builtins(module: &Module) {
    for call in builtin::kernel(module).instructions() {
        if call.calls_prefix(MULTIPLY_HIGH) {
            let high = module.intrinsic("llvm.nvvm.mulhi.ull", &[]);
            call.replace(Builder::before(call).call(high, &call.arguments()));
            continue;
        }
        let Some(builtin) = Builtin::called_by(call) else { continue };
        if let Some(result) = float::lower(builtin, call) {
            call.replace(result);
            continue;
        }
        let builder = Builder::before(call);
        let nvvm = |name: &str, arguments: &[_]| {
            builder.call(module.intrinsic(&format!("llvm.nvvm.{name}"), &[]), arguments)
        };
        let register = |name: &str| {
            nvvm(&format!("read.ptx.sreg.{name}.{}", ["x", "y", "z"][constant(call)]), &[])
        };
        call.replace(match builtin {
            Builtin::HardwareLocalId => register("tid"),
            Builtin::HardwareGroupId => register("ctaid"),
            Builtin::HardwareGroupSize => register("ntid"),
            Builtin::NeedsOpaqueZeros => module.bool(true),
            Builtin::Barrier => nvvm("barrier.cta.sync.aligned.all", &[module.u32(0)]),
            Builtin::VotingBarrier => {
                nvvm("barrier.cta.red.or.aligned.all", &[module.u32(0), call.operand(0)])
            }
            Builtin::SpecialisedConstant => {
                let (ty, text) = (
                    call.ty().function(&[]),
                    format!("mov.u32 $0, {PTX_CONSTANT_MARK}{}*/0;", constant(call)),
                );
                builder.call_as(ty, module.inline_assembly(ty, &text, "=r"), &[])
            }
            _ => continue,
        });
    }
}

/// Puts the kernel inside an entry point that has its parameters.
fn add_entry(module: &mut Module, parameters: usize) -> Result<()> {
    let kernel = builtin::kernel(module);
    kernel.set_name("");
    kernel.set_linkage(Linkage::Internal);
    kernel.add_attribute("alwaysinline");
    let entry =
        module.declare(ENTRY_NAME, module.void().function(&vec![module.int(64); parameters]));
    entry.make_ptx_kernel();
    entry.add_attribute("convergent");
    let builder = Builder::at_end(entry.append_block());
    builder.call(kernel, &[]);
    builder.ret(None);
    drop(builder);
    module.run("always-inline,globaldce", None)?;
    let parameters = builtin::kernel(module).parameters();
    Builtin::Parameter
        .calls(module)
        .into_iter()
        .for_each(|call| call.replace(parameters[constant(call)]));
    Ok(())
}

/// The driver may repeat a plain load. A relaxed one in the group's scope still uses the nearest cache,
/// but must be a whole, aligned scalar.
fn protect_racing_loads(module: &Module) {
    for load in racing_loads::critical_loads(module) {
        let (ty, alignment) = (load.ty(), u64::from(load.alignment()));
        let is_scalar = matches!(ty.kind(), Int(8 | 16 | 32 | 64) | Float(32 | 64));
        let space = load.operand(0).ty().space();
        if space == Some(Space::Generic) {
            protect_unless_private(load);
        } else if space == Some(Space::Global)
            && is_scalar
            && alignment >= ty.size()
            && !load.is_volatile()
        {
            load.set_ordering(Some(Ordering::Relaxed));
            load.set_scope(GROUP_SCOPE);
        } else {
            load.set_volatile(true);
        }
    }
}

/// PTX allows no volatile load of private memory.
fn protect_unless_private(load: Value<'_>) {
    let (head, rest) = (load.split_before(), load.block());
    let builder = Builder::at_end(head);
    let is_private = load.module().intrinsic("llvm.nvvm.isspacep.local", &[]);
    let arms = [false, true].map(|is_volatile| {
        let arm = Builder::at_end(rest.insert_before());
        let copy = arm.copy(load);
        copy.set_volatile(is_volatile);
        arm.jump(rest);
        (copy, copy.block())
    });
    builder.branch(builder.call(is_private, &[load.operand(0)]), arms[0].1, arms[1].1);
    load.replace(Builder::before(load).phi(load.ty(), &arms));
}

/// Atomics reach the device, not the whole system: only the host shares more, and it waits for the launch.
fn set_atomic_scopes(module: &Module) {
    for atomic in
        builtin::kernel(module).instructions().into_iter().filter(|i| i.ordering().is_some())
    {
        let local = atomic.opcode() != Opcode::Fence
            && atomic
                .accessed_pointer()
                .is_some_and(|pointer| pointer.ty().space() == Some(Space::Local));
        atomic.set_scope(if local || atomic.has_scope(GROUP_SCOPE) {
            GROUP_SCOPE
        } else {
            "device"
        });
    }
}

/// Marks the place between the entry's parameters and its body.
fn mark_directives(ptx: &str) -> Result<String> {
    let body = ptx.find(".entry").and_then(|entry| Some(entry + ptx[entry..].find('{')?));
    let (head, body) =
        ptx.split_at(body.ok_or_else(|| Diagnostic::internal("the PTX has no entry"))?);
    Ok(format!("{head}{PTX_DIRECTIVES_MARK}\n{body}"))
}
