//! A small image, built by hand so that these tests need no compiler.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionControl, MemoryAccess, MemoryModel, StorageClass,
};
use sycl_hal::abi::table::{ENTRY_NAME, Image, ImageFormat};

/// With the parameters `[data, term]`, each item does `data[id] = data[id] * 3 + term + constant`, on
/// `u32`s, where `constant` is the specialisation constant with this id.
pub(crate) fn accumulate(constant_id: u32) -> Image {
    let mut b = Builder::new();
    b.set_version(1, 5);
    b.capability(Capability::Shader);
    b.capability(Capability::Int64);
    b.capability(Capability::PhysicalStorageBufferAddresses);
    b.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
    let (void, word, long) = (b.type_void(), b.type_int(32, 0), b.type_int(64, 0));
    let triple = b.type_vector(word, 3);

    let constants: Vec<_> = (0..=constant_id.max(2))
        .map(|id| {
            let constant = b.spec_constant_bit32(word, 1);
            b.decorate(constant, Decoration::SpecId, [Operand::LiteralBit32(id)]);
            constant
        })
        .collect();
    let group_size = b.spec_constant_composite(triple, constants[..3].to_vec());
    b.decorate(group_size, Decoration::BuiltIn, [BuiltIn::WorkgroupSize.into()]);

    let block = b.type_struct([long, long]);
    b.decorate(block, Decoration::Block, []);
    b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    b.member_decorate(block, 1, Decoration::Offset, [Operand::LiteralBit32(8)]);
    let [parameters, ids] = [(StorageClass::PushConstant, block), (StorageClass::Input, triple)]
        .map(|(class, ty)| {
            let pointer = b.type_pointer(None, class, ty);
            b.variable(pointer, None, class, None)
        });
    b.decorate(ids, Decoration::BuiltIn, [BuiltIn::GlobalInvocationId.into()]);
    let element = b.type_pointer(None, StorageClass::PhysicalStorageBuffer, word);
    let (three, four) = (b.constant_bit32(word, 3), b.constant_bit64(long, 4));

    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    let mut body = || {
        let aligned = || [Operand::LiteralBit32(4)];
        b.begin_block(None)?;
        let values = b.load(block, None, parameters, None, [])?;
        let data = b.composite_extract(long, None, values, [0])?;
        let term = b.composite_extract(long, None, values, [1])?;
        let term = b.u_convert(word, None, term)?;
        let id = b.load(triple, None, ids, None, [])?;
        let id = b.composite_extract(word, None, id, [0])?;
        let id = b.u_convert(long, None, id)?;
        let offset = b.i_mul(long, None, id, four)?;
        let address = b.i_add(long, None, data, offset)?;
        let pointer = b.convert_u_to_ptr(element, None, address)?;
        let value = b.load(word, None, pointer, Some(MemoryAccess::ALIGNED), aligned())?;
        let value = b.i_mul(word, None, value, three)?;
        let value = b.i_add(word, None, value, term)?;
        let value = b.i_add(word, None, value, constants[constant_id as usize])?;
        b.store(pointer, value, Some(MemoryAccess::ALIGNED), aligned())?;
        b.ret()?;
        b.end_function()
    };
    body().unwrap();
    b.entry_point(ExecutionModel::GLCompute, main, ENTRY_NAME, [parameters, ids]);
    b.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);

    let code = bytemuck::cast_slice(&b.module().assemble()).to_vec();
    Image::new(ImageFormat::SpirvVulkan, code, vec![0, 8])
}
