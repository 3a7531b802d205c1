//! Instruments a SPIR-V image with probes, which accumulate a count, a hash and a range of chosen
//! values in memory.
//!
//! A summary does not depend on the order in which work-items run. An address in the launch's memory
//! counts as its offset, and all NaNs as one, since those differ between correct devices.

use std::collections::HashMap;
use std::mem;
use std::ops::Range;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, FunctionControl, Op, Scope, StorageClass, Word as Id};
use serde::{Deserialize, Serialize};
use sycl_abi::table::spirv::SCRATCH_CONSTANT;

/// Added to the offset that stands for an address.
const ADDRESS_MARK: u64 = 0xadd0 << 48;

/// The results of one instruction, over all its executions in all work-items.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) count: u32,
    hash: u32,
    /// The largest high half and the largest low half, which may be of different values.
    pub(super) largest: u64,
    /// The same of the smallest.
    pub(super) smallest: u64,
}

impl Summary {
    pub(super) const BYTES: usize = 24;

    /// Reads the words in the order in which [`define_probe`] writes them.
    pub(super) fn decode(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let pair = |index| u64::from(word(index)) | u64::from(word(index + 1)) << 32;
        Self { count: word(0), hash: word(1), largest: pair(2), smallest: !pair(4) }
    }
}

#[derive(Clone, Copy)]
enum Scalar {
    Bool,
    Int(u32),
    Float(u32),
}

fn scalar_types(module: &Module) -> HashMap<Id, Scalar> {
    let scalar = |ty: &Instruction| {
        let scalar = match (ty.class.opcode, ty.operands.first()) {
            (Op::TypeBool, _) => Scalar::Bool,
            (Op::TypeInt, Some(&Operand::LiteralBit32(bits))) => Scalar::Int(bits),
            (Op::TypeFloat, Some(&Operand::LiteralBit32(bits @ (32 | 64)))) => Scalar::Float(bits),
            _ => return None,
        };
        Some((ty.result_id?, scalar))
    };
    module.types_global_values.iter().filter_map(scalar).collect()
}

/// What a pointer type points to, unless that is a pointer again, which may have no null.
fn pointee(module: &Module, pointer: Id) -> Option<Id> {
    let target = |ty: Id| {
        let definition = module.types_global_values.iter().find(|it| it.result_id == Some(ty))?;
        definition
            .operands
            .get(1)
            .filter(|_| definition.class.opcode == Op::TypePointer)?
            .id_ref_any()
    };
    target(pointer).filter(|&ty| target(ty).is_none())
}

/// The instructions of the entry point in order, with those of each function where it is first called.
pub(super) fn body(module: &Module) -> Vec<&Instruction> {
    let mut unseen: HashMap<_, _> = module.functions.iter().map(|it| (it.def_id(), it)).collect();
    let (mut body, mut pending) = (Vec::new(), Vec::from_iter(&module.entry_points));
    while let Some(instruction) = pending.pop() {
        // Only a call and an entry point name a function.
        let mut ids = instruction.operands.iter().map(Operand::id_ref_any);
        if let Some(function) = ids.find_map(|id| unseen.remove(&id)) {
            pending.push(instruction);
            pending.extend(function.blocks.iter().flat_map(|block| &block.instructions).rev());
        } else {
            body.push(instruction);
        }
    }
    body
}

/// The values that can be traced, in the order of the code.
pub(super) fn values(module: &Module) -> Vec<Id> {
    let types = scalar_types(module);
    let is_scalar = |it: &&Instruction| it.result_type.is_some_and(|ty| types.contains_key(&ty));
    body(module).into_iter().filter(is_scalar).filter_map(|it| it.result_id).collect()
}

/// The image with a probe after each of `values`, whose summaries lie in that order at the start of
/// `memory`.
pub(super) fn add(
    module: &Module,
    values: &[Id],
    memory: Range<u64>,
) -> Result<Vec<u8>, dr::Error> {
    let types = scalar_types(module);
    let slots: HashMap<Id, usize> = values.iter().copied().zip(0..).collect();
    let mut code = Builder::new_from_module(module.clone());
    disable_scratch_memory(code.module_mut());
    let (void, u64) = (code.type_void(), code.type_int(64, 0));
    let probe = define_probe(&mut code, &memory)?;
    let add_probe = |code: &mut Builder, value: Id, ty: Id| {
        let Some(slot) = slots.get(&value) else { return Ok(()) };
        let summary = code.constant_bit64(u64, memory.start + (slot * Summary::BYTES) as u64);
        let bits = widen(code, value, types[&ty])?;
        code.function_call(void, None, probe, [summary, bits]).map(drop)
    };
    for (function, original) in module.functions.iter().enumerate() {
        code.select_function(Some(function))?;
        for block in 0..original.blocks.len() {
            code.select_block(Some(block))?;
            let place = &mut code.module_mut().functions[function].blocks[block];
            let mut waiting = Vec::new();
            for mut instruction in mem::take(&mut place.instructions) {
                // A store of a byte reads the rest of its word, which holds anything at first.
                if let (Op::Variable, Some(pointer), [_]) =
                    (instruction.class.opcode, instruction.result_type, &instruction.operands[..])
                    && let Some(ty) = pointee(module, pointer)
                {
                    instruction.operands.push(Operand::IdRef(code.constant_null(ty)));
                }
                // Nothing may stand between a block's phis.
                if instruction.class.opcode != Op::Phi {
                    waiting.drain(..).try_for_each(|(id, ty)| add_probe(&mut code, id, ty))?;
                }
                waiting.extend(instruction.result_id.zip(instruction.result_type));
                code.insert_into_block(dr::InsertPoint::End, instruction)?;
            }
        }
    }
    Ok(code.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Where an image has a second form for scratch memory, takes that choice from the back end, so that all
/// devices run the same instructions.
fn disable_scratch_memory(module: &mut Module) {
    let is_off = |constant: Id| {
        let mut definitions = module.types_global_values.iter();
        definitions.any(|it| it.result_id == Some(constant) && it.operands == [0u32.into()])
    };
    module.annotations.retain(|note| {
        !matches!(note.operands[..], [
            Operand::IdRef(constant),
            Operand::Decoration(Decoration::SpecId),
            Operand::LiteralBit32(SCRATCH_CONSTANT),
        ] if is_off(constant))
    });
}

/// The bits of `value` in 64.
fn widen(code: &mut Builder, value: Id, ty: Scalar) -> Result<Id, dr::Error> {
    let (bool, u64) = (code.type_bool(), code.type_int(64, 0));
    match ty {
        Scalar::Int(64) => Ok(value),
        Scalar::Int(_) => code.u_convert(u64, None, value),
        Scalar::Bool => {
            let [one, zero] = [1, 0].map(|bits| code.constant_bit64(u64, bits));
            code.select(u64, None, value, one, zero)
        }
        Scalar::Float(bits) => {
            let (integer, nan) = (code.type_int(bits, 0), code.constant_bit64(u64, u64::MAX));
            let integer = code.bitcast(integer, None, value)?;
            let (wide, is_nan) =
                (widen(code, integer, Scalar::Int(bits))?, code.is_nan(bool, None, value)?);
            code.select(u64, None, is_nan, nan, wide)
        }
    }
}

/// A function that takes the address of a summary and a value, and adds the second to the first.
fn define_probe(code: &mut Builder, memory: &Range<u64>) -> Result<Id, dr::Error> {
    let is_kernel = |it: &Instruction| it.operands == [Operand::Capability(Capability::Kernel)];
    let (class, control) = match code.module_ref().capabilities.iter().any(is_kernel) {
        // Intel's CPU runtime takes a minute to vectorise a few hundred inlined probes.
        true => (StorageClass::CrossWorkgroup, FunctionControl::DONT_INLINE),
        false => (StorageClass::PhysicalStorageBuffer, FunctionControl::NONE),
    };
    let (void, bool) = (code.type_void(), code.type_bool());
    let (u32, u64) = (code.type_int(32, 0), code.type_int(64, 0));
    let (pointer, signature) =
        (code.type_pointer(None, class, u32), code.type_function(void, [u64; 2]));
    let [relaxed, one, device] =
        [0, 1, Scope::Device as u32].map(|it| code.constant_bit32(u32, it));
    let [start, size, mark, half, odd] =
        [memory.start, memory.end - memory.start, ADDRESS_MARK, 32, 0x9e37_79b9_7f4a_7c15]
            .map(|it| code.constant_bit64(u64, it));

    let probe = code.begin_function(void, None, control, signature)?;
    let (summary, value) = (code.function_parameter(u64)?, code.function_parameter(u64)?);
    code.begin_block(None)?;
    let offset = code.i_sub(u64, None, value, start)?;
    let (is_address, marked) =
        (code.u_less_than_equal(bool, None, offset, size)?, code.i_add(u64, None, offset, mark)?);
    let value = code.select(u64, None, is_address, marked, value)?;
    let mut hash = value;
    for _ in 0..2 {
        let product = code.i_mul(u64, None, hash, odd)?;
        let high = code.shift_right_logical(u64, None, product, half)?;
        hash = code.bitwise_xor(u64, None, product, high)?;
    }
    let high = code.shift_right_logical(u64, None, value, half)?;
    let [hash, low, high] = [hash, value, high].map(|it| code.u_convert(u32, None, it));
    let (low, high) = (low?, high?);
    let words = [one, hash?, low, high, code.not(u32, None, low)?, code.not(u32, None, high)?];
    for (index, word) in (0..).zip(words) {
        let offset = code.constant_bit64(u64, 4 * index);
        let address = code.i_add(u64, None, summary, offset)?;
        let place = code.convert_u_to_ptr(pointer, None, address)?;
        let combine = if index < 2 { Builder::atomic_i_add } else { Builder::atomic_u_max };
        combine(code, u32, None, place, device, relaxed, word)?;
    }
    code.ret()?;
    code.end_function()?;
    Ok(probe)
}
