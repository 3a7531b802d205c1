//! Compares traced values with the reference's, and reports the first that is wrong. Values that may
//! differ between correct devices come last.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use rspirv::binary::Disassemble;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op, Op, Word as Id};
use sycl_abi::table::spirv::{
    ATOMIC_ADD_WIDTHS_CONSTANT, EXACT_CONSTANT, NVIDIA_FLOATS_CONSTANT, OPAQUE_ZEROS_CONSTANT,
    SCATTER_LOADS_CONSTANT, SMALL_BUFFERS_CONSTANT, SUB_GROUP_SIZE_CONSTANT,
};

use super::Trace;
use super::probes::{self, Summary};

/// How many more values a report names. In a loop, a later one may be the cause of the first.
const FURTHER: usize = 4;

/// How many levels of operands a report shows.
const DEPTH: usize = 3;

/// The constants by which a back end chooses between two forms of the same computation.
const WORKAROUND_CONSTANTS: [u32; 6] = [
    EXACT_CONSTANT,
    SCATTER_LOADS_CONSTANT,
    OPAQUE_ZEROS_CONSTANT,
    NVIDIA_FLOATS_CONSTANT,
    ATOMIC_ADD_WIDTHS_CONSTANT,
    SMALL_BUFFERS_CONSTANT,
];

struct Mismatch<'m> {
    instruction: &'m Instruction,
    found: Summary,
    expected: Summary,
    is_device_specific: bool,
}

/// What the instrumented copies have shown so far.
#[derive(Default)]
pub(super) struct Observations {
    /// Values that differ in a copy whose results are wrong.
    differing: HashMap<Id, Summary>,
    /// Values that are the reference's in such a copy.
    agreeing: HashSet<Id>,
    /// Values that differ in a copy whose results are right.
    harmless: HashSet<Id>,
}

impl Observations {
    pub(super) fn add(&mut self, reference: &Trace, found: HashMap<Id, Summary>, is_right: bool) {
        for (id, summary) in found {
            match reference.values.get(&id).copied().flatten().map(|it| it == summary) {
                Some(true) if is_right => {}
                Some(true) => _ = self.agreeing.insert(id),
                Some(false) if !is_right => _ = self.differing.insert(id, summary),
                _ => _ = self.harmless.insert(id),
            }
        }
    }

    /// The values that differ, in the order of the code but with the device-specific ones last.
    fn mismatches<'m>(&self, module: &'m Module, reference: &Trace) -> Vec<Mismatch<'m>> {
        let (device_specific, tests) = (self.device_specific(module), workaround_tests(module));
        let mismatch = |instruction: &'m Instruction| {
            let id = instruction.result_id.filter(|id| !tests.contains(id))?;
            let (found, expected) = (*self.differing.get(&id)?, (*reference.values.get(&id)?)?);
            Some(Mismatch {
                instruction,
                found,
                expected,
                is_device_specific: device_specific.contains(&id),
            })
        };
        let mut mismatches: Vec<_> =
            probes::body(module).into_iter().filter_map(mismatch).collect();
        // One that is computed more or less often only shows that a branch went another way.
        mismatches.sort_by_key(|it| (it.is_device_specific, it.found.count != it.expected.count));
        mismatches
    }

    /// Whether a value differs that should be the same on every device.
    pub(super) fn is_conclusive(&self, module: &Module, reference: &Trace) -> bool {
        self.mismatches(module, reference).iter().any(|mismatch| !mismatch.is_device_specific)
    }

    pub(super) fn report(&self, module: &Module, reference: &Trace) -> String {
        let mismatches = self.mismatches(module, reference);
        let Some((&Mismatch { instruction: first, found, expected, is_device_specific }, rest)) =
            mismatches.split_first()
        else {
            return "the results differ, but each probe that could show where hides the fault\n"
                .into();
        };
        let doubt = if is_device_specific {
            "only values that may differ between sound devices do so; "
        } else {
            ""
        };
        let mut text =
            format!("{doubt}the first value that differs is\n  {}\n", first.disassemble());
        for (device, Summary { count, smallest, largest, .. }) in
            [("here", found), ("reference", expected)]
        {
            _ = writeln!(
                text,
                "  {device:9}  computed {count} times, within {smallest:#x}..={largest:#x}"
            );
        }
        text += "it is made from\n";
        let definitions =
            module.all_inst_iter().filter_map(|it| Some((it.result_id?, it))).collect();
        self.describe_operands(&mut text, first, &definitions, 1);
        for (index, mismatch) in rest.iter().take(FURTHER).enumerate() {
            let heading = if index == 0 { "the next are\n" } else { "" };
            _ = writeln!(text, "{heading}  {}", mismatch.instruction.disassemble());
        }
        text
    }

    fn describe_operands(
        &self,
        text: &mut String,
        user: &Instruction,
        definitions: &HashMap<Id, &Instruction>,
        depth: usize,
    ) {
        for (id, operand) in operands(user).filter_map(|id| Some((id, definitions.get(&id)?))) {
            let remark = if self.agreeing.contains(&id) { "  (the same on both)" } else { "" };
            _ = writeln!(text, "{}{}{remark}", "  ".repeat(depth), operand.disassemble());
            if depth < DEPTH {
                self.describe_operands(text, operand, definitions, depth + 1);
            }
        }
    }

    /// The values that may differ by device, such as the sub-group size or an approximate quotient, and
    /// all that depend on them.
    fn device_specific(&self, module: &Module) -> HashSet<Id> {
        use BuiltIn::{SubgroupId, SubgroupLocalInvocationId, SubgroupSize};
        let own_inputs = module.annotations.iter().filter_map(|it| match it.operands[..] {
            [
                Operand::IdRef(id),
                _,
                Operand::BuiltIn(SubgroupSize | SubgroupId | SubgroupLocalInvocationId),
            ] => Some(id),
            _ => None,
        });
        let own_inputs = own_inputs.chain(specialised(module, &[SUB_GROUP_SIZE_CONSTANT]));
        let is_variable = |it: &&Instruction| it.class.opcode == Op::Variable;
        let variables: HashSet<_> = probes::body(module)
            .into_iter()
            .filter(is_variable)
            .filter_map(|it| it.result_id)
            .collect();
        let mut device_specific: HashSet<_> =
            own_inputs.chain(self.harmless.iter().copied()).collect();
        for instruction in probes::body(module) {
            let follows = instruction.class.opname.starts_with("GroupNonUniform")
                || is_estimate(instruction)
                || operands(instruction).any(|id| device_specific.contains(&id));
            let written = match instruction.class.opcode {
                Op::Store => operands(instruction).next().filter(|id| variables.contains(id)),
                _ => instruction.result_id,
            };
            device_specific.extend(written.filter(|id| follows && !self.agreeing.contains(id)));
        }
        device_specific
    }
}

/// The ids of the specialisation constants with these `numbers`.
fn specialised(module: &Module, numbers: &[u32]) -> HashSet<Id> {
    let constant = |annotation: &Instruction| match annotation.operands[..] {
        [
            Operand::IdRef(id),
            Operand::Decoration(Decoration::SpecId),
            Operand::LiteralBit32(number),
        ] if numbers.contains(&number) => Some(id),
        _ => None,
    };
    module.annotations.iter().filter_map(constant).collect()
}

/// The values that read one of [`WORKAROUND_CONSTANTS`], or are made from only those and plain constants.
fn workaround_tests(module: &Module) -> HashSet<Id> {
    let constants = specialised(module, &WORKAROUND_CONSTANTS);
    let plain = module.types_global_values.iter().filter(|it| it.class.opcode == Op::Constant);
    let plain: HashSet<_> = plain.filter_map(|it| it.result_id).collect();
    let (mut derived, mut readers) = (constants.clone(), HashSet::new());
    for instruction in probes::body(module) {
        let inputs: Vec<_> = operands(instruction).filter(|id| !plain.contains(id)).collect();
        if !inputs.is_empty() && inputs.iter().all(|id| derived.contains(id)) {
            derived.extend(instruction.result_id);
        } else if inputs.iter().any(|id| constants.contains(id)) {
            readers.extend(instruction.result_id);
        }
    }
    &derived | &readers
}

/// Whether it is an approximate division or root, which an image refines before use.
fn is_estimate(instruction: &Instruction) -> bool {
    let root = Operand::LiteralExtInstInteger(GlslStd450Op::InverseSqrt as u32);
    instruction.class.opcode == Op::FDiv || instruction.operands.contains(&root)
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = Id> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

#[cfg(test)]
mod tests {
    use rspirv::dr::Builder;
    use rspirv::spirv::{ExecutionModel, FunctionControl};

    use super::*;

    /// A module that tests a bit of the constant with this `number`, and the two values of that test and one that it selects.
    fn sample(number: u32) -> (Module, [Id; 3]) {
        let mut b = Builder::new();
        let (void, bool, word) = (b.type_void(), b.type_bool(), b.type_int(32, 0));
        let constant = b.spec_constant_bit32(word, 0);
        b.decorate(constant, Decoration::SpecId, [Operand::LiteralBit32(number)]);
        let (one, any) = (b.constant_bit32(word, 1), b.spec_constant_bit32(word, 0));
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let bit = b.bitwise_and(word, None, constant, one).unwrap();
        let is_clear = b.i_not_equal(bool, None, bit, one).unwrap();
        let selected = b.select(word, None, is_clear, any, one).unwrap();
        b.ret().and_then(|()| b.end_function()).unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", []);
        (b.module(), [bit, is_clear, selected])
    }

    #[test]
    fn the_test_of_a_workaround_is_never_blamed() {
        for number in [SMALL_BUFFERS_CONSTANT, NVIDIA_FLOATS_CONSTANT, ATOMIC_ADD_WIDTHS_CONSTANT] {
            let (module, values) = sample(number);
            let tests = workaround_tests(&module);
            assert_eq!(values.map(|id| tests.contains(&id)), [true, true, false]);
        }
    }

    #[test]
    fn what_follows_from_the_sub_group_size_may_differ() {
        for (number, expected) in [(SUB_GROUP_SIZE_CONSTANT, true), (0, false)] {
            let (module, values) = sample(number);
            let found = Observations::default().device_specific(&module);
            assert_eq!(values.map(|id| found.contains(&id)), [expected; 3]);
        }
    }
}
