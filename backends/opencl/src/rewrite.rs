//! Patches an image's SPIR-V for the [`Workarounds`] of one driver.

mod divergent_entry;

use spirv::{Op, OpenclStd100Op as OpenCl, Scope, StorageClass};
use sycl_hal::abi::table::ENTRY_NAME;
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, literal, write};

use crate::workarounds::Workarounds;

/// `None` if `module` is cut short.
pub(crate) fn for_driver(mut module: Vec<u32>, workarounds: Workarounds) -> Option<Vec<u32>> {
    if workarounds.name_local_memory {
        module = name_local_memory(&module)?;
    }
    if workarounds.single_lane_sub_groups {
        module = single_lane_sub_groups(&module)?;
    }
    if workarounds.abs_as_max {
        module = abs_as_max(&module)?;
    }
    if workarounds.divergent_entry {
        module = divergent_entry::add(&module)?;
    }
    Some(module)
}

/// Applies [`Workarounds::name_local_memory`].
fn name_local_memory(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let variable = instructions.iter().find_map(|it| match (it.op(), it.operands()) {
        (Some(Op::Variable), &[_, id, class]) if class == StorageClass::Workgroup as u32 => {
            Some(id)
        }
        _ => None,
    });
    let mut code = header.to_vec();
    for instruction in instructions {
        code.extend(instruction.0);
        // Names follow the source language, which every image states.
        if let (Some(Op::Source), Some(variable)) = (instruction.op(), variable) {
            let name = literal(&format!("{ENTRY_NAME}.local_memory"));
            write(&mut code, Op::Name, &[vec![variable], name].concat());
        }
    }
    Some(code)
}

/// Applies [`Workarounds::single_lane_sub_groups`].
fn single_lane_sub_groups(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let Some(word) = word_type(&instructions) else { return Some(module.to_vec()) };
    let is_sub_group = |scope: u32| {
        let definition = [word, scope, Scope::Subgroup as u32];
        let defines =
            |it: &Instruction<'_>| it.op() == Some(Op::Constant) && it.operands() == definition;
        instructions.iter().any(defines)
    };
    let (mut code, mut ids) = (header.to_vec(), header[ID_BOUND]..);
    let (zero, one) = (ids.next()?, ids.next()?);
    for instruction in &instructions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::TypeInt), &[id, ..]) if id == word => {
                code.extend(instruction.0);
                write(&mut code, Op::Constant, &[word, zero, 0]);
                write(&mut code, Op::Constant, &[word, one, 1]);
            }
            (Some(Op::GroupNonUniformShuffle), &[ty, id, _, value, _]) => {
                write(&mut code, Op::BitwiseOr, &[ty, id, value, zero]);
            }
            (Some(Op::GroupNonUniformBallot), &[ty, id, _, vote]) => {
                let bit = ids.next()?;
                write(&mut code, Op::Select, &[word, bit, vote, one, zero]);
                write(&mut code, Op::CompositeConstruct, &[ty, id, bit, zero, zero, zero]);
            }
            (Some(Op::GroupNonUniformBallotBitCount), &[ty, id, _, _, ballot]) => {
                write(&mut code, Op::CompositeExtract, &[ty, id, ballot, 0]);
            }
            (Some(Op::ControlBarrier), &[execution, ..]) if is_sub_group(execution) => {}
            _ => code.extend(instruction.0),
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

/// Applies [`Workarounds::abs_as_max`]. An image imports only OpenCL's instruction set.
fn abs_as_max(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let (mut code, mut ids) = (header.to_vec(), header[ID_BOUND]..);
    for instruction in instructions {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::ExtInst), &[ty, id, set, function, x])
                if function == OpenCl::s_abs as u32 =>
            {
                let (zero, negated) = (ids.next()?, ids.next()?);
                write(&mut code, Op::ISub, &[ty, zero, x, x]);
                write(&mut code, Op::ISub, &[ty, negated, zero, x]);
                write(&mut code, Op::ExtInst, &[ty, id, set, OpenCl::s_max as u32, x, negated]);
            }
            _ => code.extend(instruction.0),
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

/// `module` without its barriers, of any scope.
pub(crate) fn remove_barriers(module: &[u32]) -> Option<Vec<u32>> {
    let (header, mut instructions) = spirv_words::parse(module)?;
    instructions.retain(|it| it.op() != Some(Op::ControlBarrier));
    Some(header.iter().chain(instructions.iter().flat_map(|it| it.0)).copied().collect())
}

/// The id of `u32`.
fn word_type(instructions: &[Instruction<'_>]) -> Option<u32> {
    instructions.iter().find_map(|it| match (it.op(), it.operands()) {
        (Some(Op::TypeInt), &[id, 32, _]) => Some(id),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use rspirv::binary::{Assemble, Disassemble};
    use rspirv::dr::{self, Builder};
    use spirv::{ExecutionModel, FunctionControl, GroupOperation, SourceLanguage};

    use super::*;

    /// Work-group memory, each sub-group operation, and a barrier of each scope.
    fn sample() -> Vec<u32> {
        let mut b = Builder::new();
        b.source(SourceLanguage::OpenCL_CPP, 100_000, None, None::<String>);
        let (void, word, boolean) = (b.type_void(), b.type_int(32, 0), b.type_bool());
        let (words, vote) = (b.type_vector(word, 4), b.constant_true(boolean));
        let pointer = b.type_pointer(None, StorageClass::Workgroup, word);
        b.variable(pointer, Some(50), StorageClass::Workgroup, None);
        let [lanes, items] =
            [Scope::Subgroup, Scope::Workgroup].map(|it| b.constant_bit32(word, it as u32));
        let signature = b.type_function(void, []);
        let kernel = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.entry_point(ExecutionModel::Kernel, kernel, ENTRY_NAME, []);
        b.begin_block(None).unwrap();
        let ballot = b.group_non_uniform_ballot(words, None, lanes, vote).unwrap();
        let count = b
            .group_non_uniform_ballot_bit_count(word, None, lanes, GroupOperation::Reduce, ballot)
            .unwrap();
        b.group_non_uniform_shuffle(word, None, lanes, count, count).unwrap();
        for scope in [lanes, items] {
            b.control_barrier(scope, scope, scope).unwrap();
        }
        b.ret().and_then(|()| b.end_function()).unwrap();
        b.module().assemble()
    }

    fn rewritten(workarounds: Workarounds) -> dr::Module {
        dr::load_words(for_driver(sample(), workarounds).unwrap()).unwrap()
    }

    fn opcodes(module: &dr::Module, block: usize) -> Vec<Op> {
        module.functions[0].blocks[block].instructions.iter().map(|it| it.class.opcode).collect()
    }

    #[test]
    fn other_drivers_get_the_image_as_it_is() {
        assert_eq!(for_driver(sample(), Workarounds::default()), Some(sample()));
    }

    #[test]
    fn work_group_memory_is_named_after_the_kernel() {
        let module = rewritten(Workarounds { name_local_memory: true, ..Workarounds::default() });
        assert_eq!(module.debug_names[0].disassemble(), "OpName %50 \"main_kernel.local_memory\"");
    }

    #[test]
    fn a_single_lane_needs_no_sub_group_operation() {
        let module =
            rewritten(Workarounds { single_lane_sub_groups: true, ..Workarounds::default() });
        use Op::{BitwiseOr, CompositeConstruct, CompositeExtract, ControlBarrier, Return, Select};
        let expected =
            [Select, CompositeConstruct, CompositeExtract, BitwiseOr, ControlBarrier, Return];
        assert_eq!(opcodes(&module, 0), expected);
    }

    #[test]
    fn barriers_of_both_scopes_are_removed() {
        let module = dr::load_words(remove_barriers(&sample()).unwrap()).unwrap();
        assert_eq!(opcodes(&module, 0)[2..], [Op::GroupNonUniformShuffle, Op::Return]);
    }

    #[test]
    fn a_kernel_that_reads_no_id_is_given_one_to_branch_on_and_only_once() {
        let workarounds = Workarounds { divergent_entry: true, ..Workarounds::default() };
        let once = rewritten(workarounds);
        use Op::{BranchConditional, CompositeExtract, Load, Return, UGreaterThan};
        assert_eq!(opcodes(&once, 0), [Load, CompositeExtract, UGreaterThan, BranchConditional]);
        assert_eq!(opcodes(&once, 1), [Return]);
        assert_eq!(opcodes(&once, 2), opcodes(&rewritten(Workarounds::default()), 0));
        let twice = dr::load_words(for_driver(once.assemble(), workarounds).unwrap()).unwrap();
        for module in [once, twice] {
            let [decoration] = &module.annotations[..] else { panic!("{:?}", module.annotations) };
            assert!(decoration.disassemble().ends_with("BuiltIn LocalInvocationId"));
            assert_eq!(module.entry_points[0].operands[3..], decoration.operands[..1]);
        }
    }
}
