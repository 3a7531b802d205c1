//! Packs the constant globals that remain after optimisation into one block of device memory.
//!
//! Needs no function's address to be taken. Leaves no global but work-group memory.

use std::collections::HashMap;
use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;
use sycl_abi::table::Constants;

use crate::diagnostic::Diagnostic;
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::ir::launch::{global_address, launch_word};
use crate::llvm::{Builder, Module, Opcode, Space, Value, ValueKind};

/// The alignment of the block on the device.
const BLOCK_ALIGNMENT: u32 = 256;

/// A constant of this many bytes is a [part](Constants::parts) of its own.
const LARGE_BYTES: usize = 256;

pub(crate) fn run(module: &mut Module) -> Result<Constants> {
    let globals: Vec<_> =
        module.globals().into_iter().filter(|g| g.ty().space() != Some(Space::Local)).collect();
    if globals.is_empty() {
        return Ok(Constants::default());
    }
    let (constants, offsets) = pack(&globals)?;
    let kernel = builtin::kernel(module);
    let instructions = kernel.instructions();
    let builder = Builder::at_start(kernel.entry_block());
    let block =
        global_address(&builder, launch_word(&builder, offset_of!(LaunchHeader, constants) as u32));
    let mut addresses: HashMap<_, _> =
        globals.iter().map(|&global| (global, builder.offset(block, offsets[&global]))).collect();
    for instruction in instructions {
        for (index, operand) in instruction.operands().into_iter().enumerate() {
            let computed = to_instructions(operand, &builder, &mut addresses)?;
            if computed != operand {
                instruction.set_operand(index, computed);
            }
        }
    }
    drop(builder);
    module.run("function(adce),globaldce", None)?;
    Ok(constants)
}

fn pack<'m>(globals: &[Value<'m>]) -> Result<(Constants, HashMap<Value<'m>, u64>)> {
    let (mut bytes, mut offsets, mut addresses) = (Vec::new(), HashMap::new(), Vec::new());
    let (mut boundaries, mut relocations) = (vec![0], Vec::new());
    for &global in globals {
        let data = global
            .initializer()
            .and_then(Value::data)
            .filter(|_| global.alignment() <= BLOCK_ALIGNMENT);
        let data = data.ok_or_else(|| {
            Diagnostic::internal(format!("cannot lay out the constant {global:?}"))
        })?;
        // Even an empty constant takes a byte, so that its address is unique.
        let offset = bytes.len().next_multiple_of(global.alignment().max(8) as usize);
        bytes.resize(offset, 0);
        bytes.extend(if data.bytes.is_empty() { &[0] } else { &data.bytes[..] });
        if data.bytes.len() >= LARGE_BYTES {
            boundaries.extend([offset, bytes.len()]);
        }
        offsets.insert(global, offset as u64);
        addresses.extend(
            data.addresses
                .into_iter()
                .map(|(at, target, past)| (offset + at as usize, target, past)),
        );
    }
    for (at, target, past) in addresses {
        let target = offsets
            .get(&target)
            .ok_or_else(|| Diagnostic::internal(format!("a constant holds {target:?}")))?;
        bytes[at..at + 8].copy_from_slice(&target.wrapping_add_signed(past).to_le_bytes());
        relocations.push(at as u32);
    }
    boundaries.push(bytes.len());
    boundaries.dedup();
    let parts = boundaries.windows(2).map(|ends| bytes[ends[0]..ends[1]].into()).collect();
    Ok((Constants { parts, relocations }, offsets))
}

/// Converts `value` to instructions, if it is a constant that contains the address of a packed global.
fn to_instructions<'m>(
    value: Value<'m>,
    builder: &Builder<'m>,
    known: &mut HashMap<Value<'m>, Value<'m>>,
) -> Result<Value<'m>> {
    if let Some(&computed) = known.get(&value) {
        return Ok(computed);
    }
    if !matches!(value.kind(), ValueKind::Expression | ValueKind::Aggregate) {
        return Ok(value);
    }
    let old = value.operands();
    let new = old
        .iter()
        .map(|&operand| to_instructions(operand, builder, known))
        .collect::<Result<Vec<_>>>()?;
    let computed = if new == old { value } else { rebuild(value, &new, builder)? };
    known.insert(value, computed);
    Ok(computed)
}

/// Emits the operation of a constant expression or aggregate on other `operands`, which need not be constants.
pub(crate) fn rebuild<'m>(
    constant: Value<'m>,
    operands: &[Value<'m>],
    builder: &Builder<'m>,
) -> Result<Value<'m>> {
    use Opcode::{Add, AddrSpaceCast, BitCast, GetElementPtr, IntToPtr, PtrToInt, Sub, Trunc, Xor};
    Ok(match constant.opcode() {
        GetElementPtr if constant.offsets().1.is_empty() => {
            builder.offset(operands[0], constant.offsets().0.cast_unsigned())
        }
        opcode @ (Trunc | PtrToInt | IntToPtr | BitCast | AddrSpaceCast) => {
            builder.cast(opcode, operands[0], constant.ty())
        }
        opcode @ (Add | Sub | Xor) => builder.binary(opcode, operands[0], operands[1]),
        _ if constant.kind() == ValueKind::Aggregate => {
            let insert = |whole, (index, &member)| builder.insert(whole, index, member);
            (0..).zip(operands).fold(constant.ty().poison(), insert)
        }
        _ => return Err(Diagnostic::internal(format!("cannot compute the constant {constant:?}"))),
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{definitions, parse};

    #[test]
    fn a_table_of_pointers_is_packed_with_its_relocations() {
        let mut module = parse(
            r#"@text = internal constant [3 x i8] c"abc"
            @table = internal constant { ptr, i64 } { ptr getelementptr (i8, ptr @text, i64 1), i64 2 }
            declare void @use(ptr)
            define void @main_kernel() { call void @use(ptr getelementptr (i8, ptr @table, i64 8)) ret void }"#,
        );
        let constants = super::run(&mut module).unwrap();
        assert_eq!(constants.parts.concat(), *b"abc\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0");
        assert_eq!(constants.relocations, [8]);
        insta::assert_snapshot!(definitions(&module));
    }
}
