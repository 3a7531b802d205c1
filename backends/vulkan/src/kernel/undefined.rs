//! Applies [`define_variables`](crate::adapter::Workarounds::define_variables).

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{BuiltIn, Decoration, Op, StorageClass};
use sycl_hal::spirv_words::{self, ID_BOUND, Instruction, write};

/// Fewer variables than this are far from filling the spill slots, and are left alone.
const MIN_VARIABLES: usize = 256;

/// Gives each numeric variable of the entry point the work-item's index wherever it would be undefined: at the start,
/// unless it has an initialiser, and in place of each `OpUndef` that is stored to it. That is one value, and no constant.
/// `None` if `module` is cut short.
pub(super) fn define_variables(module: &[u32]) -> Option<Vec<u32>> {
    let (header, instructions) = spirv_words::parse(module)?;
    let facts = Facts::of(&instructions);
    let Some((word, index)) = facts.index.filter(|_| facts.variables.len() >= MIN_VARIABLES) else {
        return Some(module.to_vec());
    };
    let mut ids = header[ID_BOUND]..;
    let (mut start, loaded) = (Vec::new(), ids.next()?);
    write(&mut start, Op::Load, &[word, loaded, index]);
    let mut fillers = HashMap::from([(word, loaded)]);
    for (&variable, &(ty, conversion)) in &facts.variables {
        if let Entry::Vacant(filler) = fillers.entry(ty) {
            let id = ids.next()?;
            write(&mut start, conversion, &[ty, id, loaded]);
            filler.insert(id);
        }
        if !facts.initialised.contains(&variable) {
            write(&mut start, Op::Store, &[variable, fillers[&ty]]);
        }
    }

    let mut code = header.to_vec();
    for (position, instruction) in instructions.iter().enumerate() {
        match (instruction.op(), instruction.operands()) {
            (Some(Op::Store), &[variable, value])
                if facts.undefined.contains(&value)
                    && let Some((ty, _)) = facts.variables.get(&variable) =>
            {
                write(&mut code, Op::Store, &[variable, fillers[ty]]);
            }
            _ => code.extend(instruction.0),
        }
        if position == facts.last_variable {
            code.append(&mut start);
        }
    }
    code[ID_BOUND] = ids.start;
    Some(code)
}

#[derive(Default)]
struct Facts {
    /// The type of 32-bit integers, and the input `LocalInvocationIndex`.
    index: Option<(u32, u32)>,
    /// The entry point's numeric variables, each with its type and the conversion of a word to that.
    variables: BTreeMap<u32, (u32, Op)>,
    /// The position of the entry point's last variable of any type.
    last_variable: usize,
    initialised: HashSet<u32>,
    undefined: HashSet<u32>,
}

impl Facts {
    fn of(instructions: &[Instruction<'_>]) -> Self {
        const FUNCTION: u32 = StorageClass::Function as u32;
        const BUILT_IN: u32 = Decoration::BuiltIn as u32;
        const INDEX: u32 = BuiltIn::LocalInvocationIndex as u32;
        let (mut facts, mut conversions, mut pointees) =
            (Self::default(), HashMap::new(), HashMap::new());
        let (mut entry, mut function, mut word, mut index) = (None, None, None, None);
        for (position, instruction) in instructions.iter().enumerate() {
            match (instruction.op(), instruction.operands()) {
                (Some(Op::EntryPoint), &[_, id, ..]) => entry = Some(id),
                (Some(Op::Function), &[_, id, ..]) => function = Some(id),
                (Some(Op::Decorate), &[id, BUILT_IN, INDEX]) => index = Some(id),
                (Some(Op::Undef), &[_, id]) => _ = facts.undefined.insert(id),
                (Some(Op::TypeInt), &[id, 32, _]) => {
                    word = Some(id);
                    conversions.insert(id, Op::CopyObject);
                }
                (Some(Op::TypeInt), &[id, 64, _]) => _ = conversions.insert(id, Op::UConvert),
                (Some(Op::TypeFloat), &[id, _]) => _ = conversions.insert(id, Op::ConvertUToF),
                (Some(Op::TypePointer), &[id, FUNCTION, ty]) => {
                    pointees.extend(conversions.get(&ty).map(|&op| (id, (ty, op))));
                }
                (Some(Op::Variable), &[pointer, id, FUNCTION, ref initialiser @ ..])
                    if function == entry =>
                {
                    facts.initialised.extend(initialiser.first().map(|_| id));
                    facts.last_variable = position;
                    facts.variables.extend(pointees.get(&pointer).map(|&pointee| (id, pointee)));
                }
                _ => {}
            }
        }
        Self { index: word.zip(index), ..facts }
    }
}

#[cfg(test)]
mod tests {
    use rspirv::binary::Assemble;
    use rspirv::dr::{Builder, Operand};
    use spirv::{ExecutionModel, FunctionControl};

    use super::*;

    /// A shader with so many 64-bit variables, to the last of which it stores `OpUndef`.
    fn sample(variables: usize) -> Vec<u32> {
        let mut b = Builder::new();
        let (void, word, long) = (b.type_void(), b.type_int(32, 0), b.type_int(64, 0));
        let input = b.type_pointer(None, StorageClass::Input, word);
        let index = b.variable(input, None, StorageClass::Input, None);
        b.decorate(index, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::LocalInvocationIndex)]);
        let (pointer, signature) =
            (b.type_pointer(None, StorageClass::Function, long), b.type_function(void, []));
        let undefined = b.undef(long, None);
        let main = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        let all: Vec<_> = (0..variables)
            .map(|_| b.variable(pointer, None, StorageClass::Function, None))
            .collect();
        b.store(all[variables - 1], undefined, None, []).unwrap();
        b.ret().and_then(|()| b.end_function()).unwrap();
        b.entry_point(ExecutionModel::GLCompute, main, "main", [index]);
        b.module().assemble()
    }

    #[test]
    fn many_variables_all_get_one_value() {
        assert_eq!(define_variables(&sample(MIN_VARIABLES - 1)), Some(sample(MIN_VARIABLES - 1)));
        let module =
            rspirv::dr::load_words(define_variables(&sample(MIN_VARIABLES)).unwrap()).unwrap();
        let code = &module.functions[0].blocks[0].instructions[MIN_VARIABLES..];
        let [load, widened, stores @ .., _] = code else { panic!("{code:?}") };
        assert_eq!([load.class.opcode, widened.class.opcode], [Op::Load, Op::UConvert]);
        let filler = Operand::IdRef(widened.result_id.unwrap());
        assert_eq!(stores.iter().filter(|it| it.operands[1] == filler).count(), MIN_VARIABLES + 1);
    }
}
