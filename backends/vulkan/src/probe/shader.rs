//! The probe's shader, whose only parameter is the address of a [`Report`].

use std::mem::offset_of;

use bytemuck::Pod;
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, MemorySemantics, Op, Scope};
use sycl_hal::abi::features::{DeviceFeature, DeviceFeatures};
use sycl_hal::spirv_words::write;

use super::{
    DIVISOR, DOUBLES, DivisionTest, ExactnessTest, FORMS, FmaTest, GROUP_SIZE, Item, Report,
    SINGLES,
};
use crate::spirv_builder::{Id, Module};

/// The optional features that it uses where a device has them.
pub(super) const USES: [DeviceFeature; 2] = [DeviceFeature::Float64, DeviceFeature::SubGroups];

/// Builds the shader, leaving out the tests that need more than these `features`.
pub(super) fn assemble(features: DeviceFeatures, checks_arithmetic: bool) -> Vec<u32> {
    let mut m = Module::new();
    m.require(Capability::RoundingModeRTE);
    let (word, [report]) = (m.integer(32), m.parameters());

    let (index, size) = (m.input(BuiltIn::LocalInvocationIndex), m.word(size_of::<Item>() as u32));
    let offset = m.compute(Op::IMul, word, &[index, size]);
    let item = m.offset(report, offset);
    multiply_add(&mut m, SINGLES, item, offset_of!(Report, items) + offset_of!(Item, singles));
    divide::<f32>(&mut m, item, offset_of!(Report, items) + offset_of!(Item, single_quotients));
    if checks_arithmetic {
        exactness(&mut m, item, offset_of!(Report, items) + offset_of!(Item, exactness));
    }
    if features.contains(DeviceFeature::Float64) {
        m.require(Capability::Float64);
        multiply_add(&mut m, DOUBLES, item, offset_of!(Report, items) + offset_of!(Item, doubles));
        divide::<f64>(&mut m, item, offset_of!(Report, items) + offset_of!(Item, double_quotients));
    }
    if features.contains(DeviceFeature::SubGroups) {
        m.require(Capability::GroupNonUniform);
        let [sub_group, width, lane] =
            [BuiltIn::SubgroupId, BuiltIn::SubgroupSize, BuiltIn::SubgroupLocalInvocationId]
                .map(|input| m.input(input));
        let first = m.compute(Op::IMul, word, &[sub_group, width]);
        let position = m.compute(Op::IAdd, word, &[first, lane]);
        let place = m.pointer(word, item, offset_of!(Report, items) + offset_of!(Item, position));
        m.store(place, position, 4);
    }
    let count = m.pointer(word, report, offset_of!(Report, count));
    let [scope, relaxed, one] =
        [Scope::Device as u32, MemorySemantics::empty().bits(), 1].map(|value| m.word(value));
    m.compute(Op::AtomicIAdd, word, &[count, scope, relaxed, one]);
    m.finish(GROUP_SIZE)
}

/// Emits the [`FmaTest`] at `offset` from `address`, with `Fma`s as an image has them.
fn multiply_add<T: Pod>(m: &mut Module, operands: [T; 3], address: Id, offset: usize) {
    let bytes = size_of::<T>();
    m.float_widths.push(8 * bytes as u32);
    let (ty, glsl) = (m.ty(Op::TypeFloat, &[8 * bytes as u32]), m.glsl());
    let choices = [0, 1, 2].map(|index| {
        let place =
            m.pointer(ty, address, offset + offset_of!(FmaTest<T>, operands) + index * bytes);
        let loaded = m.load(ty, place, bytes as u32);
        [loaded, m.constant(ty, operands[index])]
    });
    for form in 0..FORMS {
        let [a, b, c] = [0, 1, 2].map(|index| choices[index][form >> index & 1]);
        let result = m.compute(Op::ExtInst, ty, &[glsl, Glsl::Fma as u32, a, b, c]);
        write(&mut m.annotations, Op::Decorate, &[result, Decoration::NoContraction as u32]);
        let place = m.pointer(ty, address, offset + offset_of!(FmaTest<T>, results) + form * bytes);
        m.store(place, result, bytes as u32);
    }
}

/// Emits the [`DivisionTest`] at `offset` from `address`.
fn divide<T: Pod + From<u8>>(m: &mut Module, address: Id, offset: usize) {
    let bytes = size_of::<T>();
    let ty = m.ty(Op::TypeFloat, &[8 * bytes as u32]);
    let [dividend, divisor] = [0, 1].map(|index| {
        let place =
            m.pointer(ty, address, offset + offset_of!(DivisionTest<T>, operands) + index * bytes);
        m.load(ty, place, bytes as u32)
    });
    let (constant, glsl) = (m.constant(ty, T::from(DIVISOR)), m.glsl());
    let operations = [
        (Op::FDiv, vec![dividend, divisor]),
        (Op::FDiv, vec![dividend, constant]),
        (Op::ExtInst, vec![glsl, Glsl::Sqrt as u32, divisor]),
    ];
    for (index, (op, operands)) in operations.into_iter().enumerate() {
        let result = m.compute(op, ty, &operands);
        write(&mut m.annotations, Op::Decorate, &[result, Decoration::NoContraction as u32]);
        let place =
            m.pointer(ty, address, offset + offset_of!(DivisionTest<T>, results) + index * bytes);
        m.store(place, result, bytes as u32);
    }
}

/// Emits the [`ExactnessTest`] at `offset` from `address`.
fn exactness(m: &mut Module, address: Id, offset: usize) {
    let ty = m.ty(Op::TypeFloat, &[32]);
    let [a, b, c, large, infinity, zero] = std::array::from_fn(|index| {
        let place =
            m.pointer(ty, address, offset + offset_of!(ExactnessTest, operands) + 4 * index);
        m.load(ty, place, 4)
    });
    let constant_zero = m.constant(ty, 0f32);
    let mut compute = |op, left, right| {
        let result = m.compute(op, ty, &[left, right]);
        write(&mut m.annotations, Op::Decorate, &[result, Decoration::NoContraction as u32]);
        result
    };
    let (product, sum) = (compute(Op::FMul, a, b), compute(Op::FAdd, a, large));
    let negative_zero = compute(Op::FMul, c, zero);
    let results = [
        compute(Op::FAdd, product, c),
        compute(Op::FSub, sum, large),
        compute(Op::FMul, infinity, constant_zero),
        negative_zero,
        compute(Op::FAdd, negative_zero, constant_zero),
    ];
    for (index, result) in results.into_iter().enumerate() {
        let place = m.pointer(ty, address, offset + offset_of!(ExactnessTest, results) + 4 * index);
        m.store(place, result, 4);
    }
}
