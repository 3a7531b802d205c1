//! The probe's shader, whose only parameter is the address of a [`Report`].

use std::collections::HashMap;
use std::mem::offset_of;

use bytemuck::Pod;
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    GlslStd450Op as Glsl, MemoryAccess, MemoryModel, MemorySemantics, Op, Scope, StorageClass,
};
use sycl_hal::abi::features::{DeviceFeature, DeviceFeatures};
use sycl_hal::abi::table::ENTRY_NAME;

use super::{DIVISOR, DOUBLES, DivisionTest, FORMS, FmaTest, GROUP_SIZE, Item, Report, SINGLES};
use crate::spirv_words::{GLSL, literal, write};

type Id = u32;

/// SPIR-V 1.5, as images are.
const VERSION: u32 = 0x0001_0500;

/// The optional features that it uses where a device has them.
pub(super) const USES: [DeviceFeature; 2] = [DeviceFeature::Float64, DeviceFeature::SubGroups];

/// Builds the shader, leaving out the tests that need more than these `features`.
pub(super) fn assemble(features: DeviceFeatures) -> Vec<u32> {
    let mut m = Module::default();
    m.require(Capability::Shader);
    m.require(Capability::Int64);
    m.require(Capability::RoundingModeRTE);
    m.require(Capability::PhysicalStorageBufferAddresses);
    let (word, long) = (m.integer(32), m.integer(64));

    let parameters = m.ty(Op::TypeStruct, &[long]);
    write(&mut m.annotations, Op::Decorate, &[parameters, Decoration::Block as u32]);
    write(&mut m.annotations, Op::MemberDecorate, &[parameters, 0, Decoration::Offset as u32, 0]);
    let variable = m.variable(StorageClass::PushConstant, parameters);
    let parameters = m.compute(Op::Load, parameters, &[variable]);
    let report = m.compute(Op::CompositeExtract, long, &[parameters, 0]);

    let (index, size) = (m.input(BuiltIn::LocalInvocationIndex), m.word(size_of::<Item>() as u32));
    let offset = m.compute(Op::IMul, word, &[index, size]);
    let item = m.offset(report, offset);
    m.multiply_add(SINGLES, item, offset_of!(Report, items) + offset_of!(Item, singles));
    m.divide::<f32>(item, offset_of!(Report, items) + offset_of!(Item, single_quotients));
    if features.contains(DeviceFeature::Float64) {
        m.require(Capability::Float64);
        m.multiply_add(DOUBLES, item, offset_of!(Report, items) + offset_of!(Item, doubles));
        m.divide::<f64>(item, offset_of!(Report, items) + offset_of!(Item, double_quotients));
    }
    if features.contains(DeviceFeature::SubGroups) {
        m.require(Capability::GroupNonUniform);
        let [sub_group, width, lane] =
            [BuiltIn::SubgroupId, BuiltIn::SubgroupSize, BuiltIn::SubgroupLocalInvocationId]
                .map(|input| m.input(input));
        let first = m.compute(Op::IMul, word, &[sub_group, width]);
        let position = m.compute(Op::IAdd, word, &[first, lane]);
        let place = m.pointer(word, item, offset_of!(Report, items) + offset_of!(Item, position));
        write(&mut m.body, Op::Store, &[place, position, MemoryAccess::ALIGNED.bits(), 4]);
    }
    let count = m.pointer(word, report, offset_of!(Report, count));
    let [scope, relaxed, one] =
        [Scope::Device as u32, MemorySemantics::empty().bits(), 1].map(|value| m.word(value));
    m.compute(Op::AtomicIAdd, word, &[count, scope, relaxed, one]);
    m.finish()
}

/// The sections of a module whose one function is one block.
#[derive(Default)]
struct Module {
    last_id: Id,
    capabilities: Vec<u32>,
    imports: Vec<u32>,
    annotations: Vec<u32>,
    declarations: Vec<u32>,
    body: Vec<u32>,
    types: HashMap<(Op, Vec<u32>), Id>,
    variables: Vec<Id>,
    glsl: Option<Id>,
    float_widths: Vec<u32>,
}

impl Module {
    fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn require(&mut self, capability: Capability) {
        write(&mut self.capabilities, Op::Capability, &[capability as u32]);
    }

    fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        self.types.get(&key).copied().unwrap_or_else(|| {
            let id = self.id();
            write(&mut self.declarations, op, &[&[id], operands].concat());
            self.types.insert(key, id);
            id
        })
    }

    fn integer(&mut self, width: u32) -> Id {
        self.ty(Op::TypeInt, &[width, 0])
    }

    fn constant(&mut self, ty: Id, value: impl Pod) -> Id {
        let id = self.id();
        write(
            &mut self.declarations,
            Op::Constant,
            &[&[ty, id], bytemuck::cast_slice(&[value])].concat(),
        );
        id
    }

    fn word(&mut self, value: u32) -> Id {
        let ty = self.integer(32);
        self.constant(ty, value)
    }

    fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let (ty, id) = (self.ty(Op::TypePointer, &[class as u32, pointee]), self.id());
        write(&mut self.declarations, Op::Variable, &[ty, id, class as u32]);
        self.variables.push(id);
        id
    }

    fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        write(&mut self.body, op, &[&[ty, id], operands].concat());
        id
    }

    fn input(&mut self, input: BuiltIn) -> Id {
        let word = self.integer(32);
        let variable = self.variable(StorageClass::Input, word);
        let decoration = [variable, Decoration::BuiltIn as u32, input as u32];
        write(&mut self.annotations, Op::Decorate, &decoration);
        self.compute(Op::Load, word, &[variable])
    }

    /// `address` plus a 32-bit number of `bytes`.
    fn offset(&mut self, address: Id, bytes: Id) -> Id {
        let long = self.integer(64);
        let bytes = self.compute(Op::UConvert, long, &[bytes]);
        self.compute(Op::IAdd, long, &[address, bytes])
    }

    fn pointer(&mut self, pointee: Id, address: Id, offset: usize) -> Id {
        let ty = self.ty(Op::TypePointer, &[StorageClass::PhysicalStorageBuffer as u32, pointee]);
        let offset = self.word(offset as u32);
        let address = self.offset(address, offset);
        self.compute(Op::ConvertUToPtr, ty, &[address])
    }

    /// Emits the [`FmaTest`] at `offset` from `address`, with `Fma`s as an image has them.
    fn multiply_add<T: Pod>(&mut self, operands: [T; 3], address: Id, offset: usize) {
        let (bytes, aligned) = (size_of::<T>(), MemoryAccess::ALIGNED.bits());
        self.float_widths.push(8 * bytes as u32);
        let (ty, glsl) = (self.ty(Op::TypeFloat, &[8 * bytes as u32]), self.glsl());
        let choices = [0, 1, 2].map(|index| {
            let place = self.pointer(
                ty,
                address,
                offset + offset_of!(FmaTest<T>, operands) + index * bytes,
            );
            let loaded = self.compute(Op::Load, ty, &[place, aligned, bytes as u32]);
            [loaded, self.constant(ty, operands[index])]
        });
        for form in 0..FORMS {
            let [a, b, c] = [0, 1, 2].map(|index| choices[index][form >> index & 1]);
            let result = self.compute(Op::ExtInst, ty, &[glsl, Glsl::Fma as u32, a, b, c]);
            write(&mut self.annotations, Op::Decorate, &[result, Decoration::NoContraction as u32]);
            let place =
                self.pointer(ty, address, offset + offset_of!(FmaTest<T>, results) + form * bytes);
            write(&mut self.body, Op::Store, &[place, result, aligned, bytes as u32]);
        }
    }

    /// Emits the [`DivisionTest`] at `offset` from `address`.
    fn divide<T: Pod + From<u8>>(&mut self, address: Id, offset: usize) {
        let (bytes, aligned) = (size_of::<T>(), MemoryAccess::ALIGNED.bits());
        let ty = self.ty(Op::TypeFloat, &[8 * bytes as u32]);
        let [dividend, divisor] = [0, 1].map(|index| {
            let place = self.pointer(
                ty,
                address,
                offset + offset_of!(DivisionTest<T>, operands) + index * bytes,
            );
            self.compute(Op::Load, ty, &[place, aligned, bytes as u32])
        });
        let (constant, glsl) = (self.constant(ty, T::from(DIVISOR)), self.glsl());
        let operations = [
            (Op::FDiv, vec![dividend, divisor]),
            (Op::FDiv, vec![dividend, constant]),
            (Op::ExtInst, vec![glsl, Glsl::Sqrt as u32, divisor]),
        ];
        for (index, (op, operands)) in operations.into_iter().enumerate() {
            let result = self.compute(op, ty, &operands);
            write(&mut self.annotations, Op::Decorate, &[result, Decoration::NoContraction as u32]);
            let place = self.pointer(
                ty,
                address,
                offset + offset_of!(DivisionTest<T>, results) + index * bytes,
            );
            write(&mut self.body, Op::Store, &[place, result, aligned, bytes as u32]);
        }
    }

    fn glsl(&mut self) -> Id {
        self.glsl.unwrap_or_else(|| {
            let id = self.id();
            write(&mut self.imports, Op::ExtInstImport, &[vec![id], literal(GLSL)].concat());
            *self.glsl.insert(id)
        })
    }

    fn finish(mut self) -> Vec<u32> {
        let void = self.ty(Op::TypeVoid, &[]);
        let (signature, main, label) = (self.ty(Op::TypeFunction, &[void]), self.id(), self.id());
        let header = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.id(), 0];
        let mut code = [header, self.capabilities, self.imports].concat();
        let model = [AddressingModel::PhysicalStorageBuffer64 as u32, MemoryModel::GLSL450 as u32];
        write(&mut code, Op::MemoryModel, &model);
        let entry = vec![ExecutionModel::GLCompute as u32, main];
        write(&mut code, Op::EntryPoint, &[entry, literal(ENTRY_NAME), self.variables].concat());
        let [x, y, z] = GROUP_SIZE;
        write(&mut code, Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, x, y, z]);
        for width in self.float_widths {
            write(
                &mut code,
                Op::ExecutionMode,
                &[main, ExecutionMode::RoundingModeRTE as u32, width],
            );
        }
        code.extend([self.annotations, self.declarations].concat());
        write(&mut code, Op::Function, &[void, main, 0, signature]);
        write(&mut code, Op::Label, &[label]);
        code.extend(self.body);
        write(&mut code, Op::Return, &[]);
        write(&mut code, Op::FunctionEnd, &[]);
        code
    }
}
