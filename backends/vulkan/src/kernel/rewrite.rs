//! Patches an image's SPIR-V, which is the same for all devices, for one driver.
//!
//! - It adds the float-control execution modes that the device supports. Without them a driver may
//!   flush subnormals and assume that there are no NaNs, infinities or signed zeros.
//! - It replaces GLSL's `Fma`, which may round twice, with `OpFmaKHR` where the driver has that.
//! - It removes `OpAtomicFAddEXT` where the driver lacks that. The image then never reaches it.
//! - It removes `Volatile` from loads where the driver [never repeats one](ShaderProperties::loads_once).
//! - It applies those [`Workarounds`](crate::adapter::Workarounds) that change the code.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use spirv::{Capability, ExecutionMode, GlslStd450Op as Glsl, MemoryAccess, Op, Scope};
use sycl_hal::spirv_words::{self, GLSL, ID_BOUND, Instruction, literal, write};

use super::{long_arrays, spill, spirv_cross, unpacked, wide_ones, wide_variables};
use crate::adapter::ShaderProperties;

const ATOMIC_ADD_EXTENSION: &str = "SPV_EXT_shader_atomic_float_add";
/// Its capabilities, and the width of the floats of each.
const ATOMIC_ADD: [(Capability, u32); 2] =
    [(Capability::AtomicFloat32AddEXT, 32), (Capability::AtomicFloat64AddEXT, 64)];

/// Applies one workaround. `None` if the module is cut short.
type Patch = fn(&[u32]) -> Option<Vec<u32>>;

pub(super) struct Rewritten {
    pub(super) code: Vec<u32>,
    /// The widths of the floats for which it has an `Fma`.
    pub(super) fma_widths: BTreeSet<u32>,
}

/// `None` if `module` is cut short or has no entry point.
pub(super) fn for_driver(module: &[u32], properties: &ShaderProperties) -> Option<Rewritten> {
    let (mut module, workarounds) = (Cow::Borrowed(module), properties.workarounds);
    let patches: [(bool, Patch); _] = [
        (workarounds.avoid_packing, unpacked::avoid_packing),
        (workarounds.multiply_by_fma, multiply_by_fma),
        (workarounds.plain_sums, spirv_cross::plain_sums),
        (workarounds.copy_loads, spirv_cross::copy_loads),
        (workarounds.lengthen_arrays, long_arrays::lengthen),
        (workarounds.spill_variables, spill::spill),
        (workarounds.hide_wide_ones, wide_ones::hide),
        (workarounds.split_wide_variables, wide_variables::split),
    ];
    for (_, patch) in patches.into_iter().filter(|&(is_needed, _)| is_needed) {
        module = Cow::Owned(patch(&module)?);
    }
    let (header, instructions) = spirv_words::parse(&module)?;
    let is_entry = |instruction: &Instruction<'_>| instruction.op() == Some(Op::EntryPoint);
    let (preamble, rest) = instructions.split_at(instructions.iter().position(is_entry)?);
    let (entry, rest) = rest.split_first()?;
    let body = Body::of(preamble, rest, properties);

    let (mut code, mut modes) = (header.to_vec(), Vec::new());
    for (capability, mode, widths) in [
        (Capability::DenormPreserve, ExecutionMode::DenormPreserve, &properties.keeps_subnormals),
        (
            Capability::SignedZeroInfNanPreserve,
            ExecutionMode::SignedZeroInfNanPreserve,
            &properties.keeps_special_values,
        ),
    ] {
        if !widths.is_empty() {
            write(&mut code, Op::Capability, &[capability as u32]);
        }
        for &width in widths {
            write(&mut modes, Op::ExecutionMode, &[*entry.operands().get(1)?, mode as u32, width]);
        }
    }
    let is_supported = |it: &&Instruction<'_>| match (it.op(), it.operands()) {
        (Some(Op::Capability), &[capability]) => ATOMIC_ADD.iter().all(|&(known, width)| {
            capability != known as u32 || properties.atomic_add.contains(&width)
        }),
        (Some(Op::Extension), name) if name == literal(ATOMIC_ADD_EXTENSION) => {
            !properties.atomic_add.is_empty()
        }
        _ => true,
    };
    let (capabilities, others): (Vec<Instruction<'_>>, Vec<_>) =
        preamble.iter().filter(is_supported).partition(|it| it.op() == Some(Op::Capability));
    code.extend(capabilities.iter().flat_map(|it| it.0));
    if body.has_exact_fma {
        write(&mut code, Op::Capability, &[Capability::FMAKHR as u32]);
        write(&mut code, Op::Extension, &literal("SPV_KHR_fma"));
    }
    code.extend(others.iter().chain([entry]).flat_map(|it| it.0).chain(&modes).chain(&body.code));
    Some(Rewritten { code, fma_widths: body.fma_widths })
}

/// Applies [`multiply_by_fma`](crate::adapter::Workarounds::multiply_by_fma). The result is the product, whether the
/// `Fma` is fused or not.
fn multiply_by_fma(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let (mut code, mut ids) = (header.to_vec(), header[ID_BOUND]..);
    let imported = glsl_in(&instructions);
    let (glsl, negative_zero, mut single) = (imported.or_else(|| ids.next())?, ids.next()?, None);
    for instruction in instructions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::MemoryModel), _) if imported.is_none() => {
                write(&mut code, Op::ExtInstImport, &[vec![glsl], literal(GLSL)].concat());
                code.extend(instruction.0);
            }
            (Some(Op::TypeFloat), &[id, 32]) => {
                single = Some(id);
                code.extend(instruction.0);
                write(&mut code, Op::Constant, &[id, negative_zero, (-0f32).to_bits()]);
            }
            (Some(Op::FMul), &[ty, id, a, b]) if single == Some(ty) => {
                write(
                    &mut code,
                    Op::ExtInst,
                    &[ty, id, glsl, Glsl::Fma as u32, a, b, negative_zero],
                );
            }
            _ => code.extend(instruction.0),
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

/// The id of GLSL's instruction set, if it is imported.
pub(super) fn glsl_in(instructions: &[Instruction<'_>]) -> Option<u32> {
    instructions.iter().find_map(|it| match (it.op(), it.operands()) {
        (Some(Op::ExtInstImport), [id, name @ ..]) if name == literal(GLSL) => Some(*id),
        _ => None,
    })
}

/// Removes every function but the entry point, whose calls of them must be unreachable.
///
/// In a shader that has a function, even one that it never calls, NVIDIA's driver tracks the active lanes in software, at
/// a cost of several instructions for each branch.
pub(super) fn without_functions(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let entry =
        *instructions.iter().find(|it| it.op() == Some(Op::EntryPoint))?.operands().get(1)?;
    let mut is_removed = false;
    let (removed, kept): (Vec<Instruction<'_>>, Vec<_>) = instructions.iter().partition(|it| {
        if it.op() == Some(Op::Function) {
            is_removed = it.operands().get(1) != Some(&entry);
        }
        is_removed
    });
    // In those functions, only float arithmetic is decorated.
    let is_arithmetic = |it: &&Instruction<'_>| {
        use Op::{ExtInst, FAdd, FConvert, FDiv, FMul, FNegate, FSub, FmaKHR};
        matches!(it.op(), Some(FAdd | FSub | FMul | FDiv | FNegate | FConvert | ExtInst | FmaKHR))
    };
    let results: HashSet<_> =
        removed.iter().filter(is_arithmetic).filter_map(|it| it.operands().get(1)).collect();
    let mut code = header.to_vec();
    for instruction in kept {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::Decorate), [target, ..]) if results.contains(target) => {}
            (Some(Op::FunctionCall), &[ty, id, ..]) => write(&mut code, Op::Undef, &[ty, id]),
            _ => code.extend(instruction.0),
        }
    }
    Some(code)
}

/// The rewritten instructions after `OpEntryPoint`.
#[derive(Default)]
struct Body {
    code: Vec<u32>,
    has_exact_fma: bool,
    fma_widths: BTreeSet<u32>,
}

impl Body {
    fn of(
        preamble: &[Instruction<'_>],
        rest: &[Instruction<'_>],
        properties: &ShaderProperties,
    ) -> Self {
        let glsl = glsl_in(preamble);
        let (mut body, mut widths, mut constants) =
            (Self::default(), HashMap::new(), HashMap::new());
        for instruction in rest {
            match (instruction.op(), instruction.operands()) {
                (Some(Op::TypeFloat), &[id, width]) => _ = widths.insert(id, width),
                (Some(Op::Constant), &[_, id, value]) => _ = constants.insert(id, value),
                (Some(Op::ExtInst), &[ty, id, set, function, a, b, c])
                    if Some(set) == glsl && function == Glsl::Fma as u32 =>
                {
                    body.fma_widths.extend(widths.get(&ty));
                    if widths.get(&ty).is_some_and(|width| properties.exact_fma.contains(width)) {
                        body.has_exact_fma = true;
                        write(&mut body.code, Op::FmaKHR, &[ty, id, a, b, c]);
                        continue;
                    }
                }
                (Some(Op::AtomicFAddEXT), &[ty, id, ..])
                    if widths
                        .get(&ty)
                        .is_some_and(|width| !properties.atomic_add.contains(width)) =>
                {
                    write(&mut body.code, Op::Undef, &[ty, id]);
                    continue;
                }
                (Some(Op::Load), &[ty, id, pointer, flags, ref rest @ ..])
                    if properties.loads_once =>
                {
                    let flags = flags & !MemoryAccess::VOLATILE.bits();
                    write(&mut body.code, Op::Load, &[&[ty, id, pointer, flags], rest].concat());
                    continue;
                }
                (Some(Op::ControlBarrier), &[execution, memory, semantics])
                    if properties.workarounds.sub_group_barrier_as_fence
                        && constants.get(&execution) == Some(&(Scope::Subgroup as u32)) =>
                {
                    write(&mut body.code, Op::MemoryBarrier, &[memory, semantics]);
                    continue;
                }
                _ => {}
            }
            body.code.extend(instruction.0);
        }
        body
    }
}

#[cfg(test)]
mod tests {
    use rspirv::binary::{Assemble, Disassemble};
    use rspirv::dr::{Builder, Operand};
    use spirv::{AddressingModel, ExecutionModel, FunctionControl, MemoryModel};

    use super::*;
    use crate::adapter::Workarounds;

    /// An `Fma` of each width, and a barrier of each scope.
    fn sample() -> Vec<u32> {
        let mut b = Builder::new();
        b.capability(Capability::Shader);
        let glsl = b.ext_inst_import(GLSL);
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let (void, word) = (b.type_void(), b.type_int(32, 0));
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, Some(100), FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        for (width, scope) in [(32, Scope::Subgroup), (64, Scope::Workgroup)] {
            let ty = b.type_float(width, None);
            let operand = Operand::IdRef(b.constant_null(ty));
            b.ext_inst(ty, None, glsl, Glsl::Fma as u32, vec![operand; 3]).unwrap();
            let [scope, semantics] = [scope as u32, 0x108].map(|it| b.constant_bit32(word, it));
            b.control_barrier(scope, scope, semantics).unwrap();
        }
        b.ret().and_then(|()| b.end_function()).unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);
        b.module().assemble()
    }

    #[test]
    fn requests_follow_the_entry_point() {
        let properties = ShaderProperties {
            keeps_subnormals: vec![64],
            keeps_special_values: vec![32, 64],
            exact_fma: vec![32],
            ..ShaderProperties::default()
        };
        let module =
            rspirv::dr::load_words(for_driver(&sample(), &properties).unwrap().code).unwrap();
        let lines: Vec<_> = module.all_inst_iter().map(Disassemble::disassemble).collect();
        let expected = [
            "OpCapability DenormPreserve",
            "OpCapability SignedZeroInfNanPreserve",
            "OpCapability Shader",
            "OpCapability FMAKHR",
            "OpExtension \"SPV_KHR_fma\"",
            "%1 = OpExtInstImport \"GLSL.std.450\"",
            "OpMemoryModel Logical GLSL450",
            "OpEntryPoint GLCompute %100 \"main\"",
            "OpExecutionMode %100 DenormPreserve 64",
            "OpExecutionMode %100 SignedZeroInfNanPreserve 32",
            "OpExecutionMode %100 SignedZeroInfNanPreserve 64",
        ];
        assert_eq!(lines[..expected.len()], expected);
    }

    #[test]
    fn only_what_the_driver_calls_for_is_replaced() {
        let plain = for_driver(&sample(), &ShaderProperties::default()).unwrap();
        assert_eq!((plain.code, plain.fma_widths), (sample(), [32, 64].into()));

        let workarounds = Workarounds { sub_group_barrier_as_fence: true, ..Default::default() };
        let properties =
            ShaderProperties { exact_fma: vec![32], workarounds, ..ShaderProperties::default() };
        let code = for_driver(&sample(), &properties).unwrap().code;
        let module = rspirv::dr::load_words(code).unwrap();
        let ops = module.functions[0].blocks[0].instructions.iter().map(|it| it.class.opcode);
        let expected = [Op::FmaKHR, Op::MemoryBarrier, Op::ExtInst, Op::ControlBarrier, Op::Return];
        assert_eq!(ops.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn an_atomic_addition_that_the_device_lacks_is_removed_with_its_capability() {
        let mut b = Builder::new();
        b.extension(ATOMIC_ADD_EXTENSION);
        let void = b.type_void();
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        for (capability, width) in ATOMIC_ADD {
            b.capability(capability);
            let ty = b.type_float(width, None);
            let any = b.constant_null(ty);
            b.atomic_f_add_ext(ty, None, any, any, any, any).unwrap();
        }
        b.ret().and_then(|()| b.end_function()).unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);
        let code = b.module().assemble();
        let counts = |atomic_add| {
            let properties = ShaderProperties { atomic_add, ..ShaderProperties::default() };
            let module =
                rspirv::dr::load_words(for_driver(&code, &properties).unwrap().code).unwrap();
            [Op::Extension, Op::Capability, Op::AtomicFAddEXT]
                .map(|op| module.all_inst_iter().filter(|it| it.class.opcode == op).count())
        };
        assert_eq!([vec![], vec![32], vec![32, 64]].map(counts), [[0; 3], [1; 3], [1, 2, 2]]);
    }

    #[test]
    fn a_function_goes_with_its_calls_and_decorations() {
        let mut b = Builder::new();
        let float = b.type_float(32, None);
        let (signature, zero) = (b.type_function(float, []), b.constant_null(float));
        let mut function = |callee: Option<u32>| {
            let id = b.begin_function(float, None, FunctionControl::NONE, signature).unwrap();
            b.begin_block(None).unwrap();
            let term =
                callee.map_or(zero, |callee| b.function_call(float, None, callee, []).unwrap());
            let sum = b.f_add(float, None, term, term).unwrap();
            b.decorate(sum, spirv::Decoration::NoContraction, []);
            b.ret_value(sum).and_then(|()| b.end_function()).unwrap();
            id
        };
        let routine = function(None);
        let main = function(Some(routine));
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);
        let module =
            rspirv::dr::load_words(without_functions(&b.module().assemble()).unwrap()).unwrap();
        assert_eq!((module.functions.len(), module.annotations.len()), (1, 1));
        let ops = module.functions[0].blocks[0].instructions.iter().map(|it| it.class.opcode);
        assert_eq!(ops.collect::<Vec<_>>(), [Op::Undef, Op::FAdd, Op::ReturnValue]);
    }

    #[test]
    fn a_product_becomes_an_fma_that_keeps_the_sign_of_zero() {
        let mut b = Builder::new();
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let float = b.type_float(32, None);
        let (signature, any) = (b.type_function(float, []), b.constant_null(float));
        b.begin_function(float, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let product = b.f_mul(float, None, any, any).unwrap();
        b.ret_value(product).and_then(|()| b.end_function()).unwrap();
        let module =
            rspirv::dr::load_words(multiply_by_fma(&b.module().assemble()).unwrap()).unwrap();
        let (text, zero) = (module.disassemble(), &module.types_global_values[1]);
        assert_eq!(zero.operands, [Operand::LiteralBit32(1 << 31)]);
        let fma = format!("Fma %{any} %{any} %{}\n", zero.result_id.unwrap());
        assert!(text.contains(&fma) && !text.contains("OpFMul"), "{text}");
    }

    #[test]
    fn a_load_stays_volatile_unless_the_driver_never_repeats_one() {
        let mut b = Builder::new();
        let word = b.type_int(32, 0);
        let (signature, pointer) = (b.type_function(word, []), b.constant_null(word));
        let main = b.begin_function(word, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let flags = MemoryAccess::VOLATILE | MemoryAccess::ALIGNED;
        let loaded = b.load(word, None, pointer, Some(flags), [Operand::LiteralBit32(4)]).unwrap();
        b.ret_value(loaded).and_then(|()| b.end_function()).unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);
        let code = b.module().assemble();
        for (loads_once, expected) in [(false, flags), (true, MemoryAccess::ALIGNED)] {
            let properties = ShaderProperties { loads_once, ..ShaderProperties::default() };
            let module =
                rspirv::dr::load_words(for_driver(&code, &properties).unwrap().code).unwrap();
            let load = &module.functions[0].blocks[0].instructions[0];
            assert_eq!(load.operands[1..], [expected.into(), Operand::LiteralBit32(4)]);
        }
    }

    #[test]
    fn a_module_that_is_cut_short_is_refused() {
        for words in [0, spirv_words::HEADER_WORDS, spirv_words::HEADER_WORDS + 1] {
            assert!(for_driver(&sample()[..words], &ShaderProperties::default()).is_none());
        }
    }
}
