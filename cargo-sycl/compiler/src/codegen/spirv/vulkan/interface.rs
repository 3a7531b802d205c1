//! A shader's interface to the driver: its entry point, push constants, built-in variables and capabilities.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    Op, StorageClass,
};
use sycl_abi::features::{DeviceFeature, DeviceFeatures};
use sycl_abi::table::spirv::{LOCAL_WORDS_CONSTANT, SCATTER_LOADS_CONSTANT};
use sycl_abi::table::{ENTRY_NAME, FIRST_SPIRV_CONSTANT};

use crate::codegen::gpu::Code;
use crate::codegen::spirv::assembler::{Assembler, Id, Pointer, Scalar, SsaValue, U32, U64, ids};
use crate::ir::builtin::{self, Builtin};
use crate::ir::workarounds::Workarounds;
use crate::llvm::Module;

pub(super) struct Interface<'a> {
    asm: &'a Assembler,
    push_constants: Option<Id>,
    /// The index of the push constant that is the address of scratch memory.
    scratch: Option<usize>,
    inputs: RefCell<HashMap<BuiltIn, Id>>,
    needs: Cell<DeviceFeatures>,
}

/// A new `Block` struct with an explicit layout, whose members are `stride` bytes apart.
pub(super) fn block(asm: &Assembler, members: &[Id], stride: u32) -> Id {
    let block = asm.define(Op::TypeStruct, None, ids(members.iter().copied()));
    asm.decorate(block, Decoration::Block, None);
    for member in 0..members.len() as u32 {
        asm.decorate_member(block, member, Decoration::Offset, Some((member * stride).into()));
    }
    block
}

impl<'a> Interface<'a> {
    pub(super) fn new(asm: &'a Assembler, module: &Module, scratch: Option<usize>) -> Self {
        for capability in
            [Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses]
        {
            asm.require(capability);
        }
        let calls = Builtin::Parameter.calls(module);
        let last = calls.into_iter().filter_map(|call| call.operand(0).as_u64()).max();
        let last = scratch.or(last.map(|last| last as usize));
        let push_constants = last.map(|last| {
            let block = block(asm, &vec![asm.ty(U64); last + 1], 8);
            asm.global_variable(StorageClass::PushConstant, block)
        });
        let (inputs, needs) = Default::default();
        let interface = Self { asm, push_constants, scratch, inputs, needs };
        if builtin::uses_sub_groups(module) {
            interface.need(DeviceFeature::SubGroups);
        }
        if builtin::uses_matrices(module) {
            interface.need(DeviceFeature::JointMatrices);
            asm.add_to_module(Op::Extension, vec!["SPV_KHR_cooperative_matrix".into()]);
            asm.require(Capability::Float16);
            asm.require(Capability::VulkanMemoryModel);
            asm.require(Capability::VulkanMemoryModelDeviceScope);
        }
        interface
    }

    /// The result of a builtin that reads an id, the work-group size, a parameter or a specialisation constant, with
    /// this index.
    pub(super) fn read(&self, builtin: Builtin, index: u32) -> Option<SsaValue<'a>> {
        let asm = self.asm;
        Some(match (builtin, index) {
            (Builtin::HardwareLocalId, ..3) => self.read_axis(BuiltIn::LocalInvocationId, index),
            (Builtin::HardwareGroupId, ..3) => self.read_axis(BuiltIn::WorkgroupId, index),
            (Builtin::HardwareGroupSize, ..3) => asm.specialised(index, 1),
            (Builtin::Parameter, _) => {
                let (class, base) = (StorageClass::PushConstant, self.push_constants?);
                asm.load(asm.element(class, base, &[asm.u32(index)], U64))
            }
            (Builtin::SpecialisedConstant, _) => asm.specialised(FIRST_SPIRV_CONSTANT + index, 0),
            _ => return None,
        })
    }

    /// One component of a three-dimensional built-in `input`.
    pub(super) fn read_axis(&self, input: BuiltIn, axis: u32) -> SsaValue<'a> {
        let (asm, triple) = (self.asm, self.input(input, self.triple()));
        asm.load(asm.element(StorageClass::Input, triple, &[asm.u32(axis)], U32))
    }

    /// The work-item's linear index in its work-group.
    pub(super) fn local_index(&self) -> SsaValue<'a> {
        let input = self.input(BuiltIn::LocalInvocationIndex, self.asm.ty(U32));
        self.asm.load(Pointer::new(input, U32))
    }

    pub(super) fn scratch_address(&self) -> SsaValue<'a> {
        let address = self.scratch.and_then(|index| self.read(Builtin::Parameter, index as u32));
        address.expect("the interface of a kernel with scratch memory has its address")
    }

    /// The result of a builtin that reads the lane id, or the sub-group's id or width.
    pub(super) fn read_sub_group(&self, builtin: Builtin) -> Option<SsaValue<'a>> {
        let input = match builtin {
            Builtin::SubGroupWidth => BuiltIn::SubgroupSize,
            Builtin::SubGroupId => BuiltIn::SubgroupId,
            Builtin::Lane => BuiltIn::SubgroupLocalInvocationId,
            _ => return None,
        };
        let id = self.input(input, self.asm.ty(U32));
        Some(self.asm.load(Pointer::new(id, U32)))
    }

    fn triple(&self) -> Id {
        self.asm.declare(Op::TypeVector, None, vec![Operand::IdRef(self.asm.ty(U32)), 3u32.into()])
    }

    fn input(&self, input: BuiltIn, ty: Id) -> Id {
        *self.inputs.borrow_mut().entry(input).or_insert_with(|| {
            let variable = self.asm.global_variable(StorageClass::Input, ty);
            self.asm.decorate(variable, Decoration::BuiltIn, Some(input.into()));
            variable
        })
    }

    /// The divergent zero for [`Workarounds::SCATTER_UNIFORM_LOADS`], which folds to a plain zero unless the back end
    /// asks for it. It is made from the top bit of the first parameter.
    pub(super) fn divergent_zero(&self) -> Option<SsaValue<'a>> {
        if !self.asm.works_around(Workarounds::SCATTER_UNIFORM_LOADS) {
            return None;
        }
        let zero = self.read(Builtin::Parameter, 0)? >> 63;
        let id = self.local_index();
        let is_wanted = self.asm.specialised(SCATTER_LOADS_CONSTANT, 0).differs(0);
        Some(is_wanted.select(id.resize(U64) & zero, 0))
    }

    /// The size of work-group memory in 32-bit words.
    pub(super) fn local_words(&self) -> SsaValue<'a> {
        self.asm.specialised(LOCAL_WORDS_CONSTANT, 2)
    }

    pub(super) fn need(&self, need: DeviceFeature) {
        let mut needs = self.needs.get();
        needs.insert(need);
        self.needs.set(needs);
        self.asm.require(match need {
            DeviceFeature::Float64 => Capability::Float64,
            DeviceFeature::GlobalAtomics64 | DeviceFeature::LocalAtomics64 => {
                Capability::Int64Atomics
            }
            DeviceFeature::Storage8 => Capability::StorageBuffer8BitAccess,
            DeviceFeature::Storage16 => Capability::StorageBuffer16BitAccess,
            DeviceFeature::SubGroups => Capability::GroupNonUniform,
            DeviceFeature::JointMatrices => Capability::CooperativeMatrixKHR,
            DeviceFeature::ForwardProgress | DeviceFeature::Sm90a | DeviceFeature::Bf16Matrices => {
                return;
            }
        });
    }

    /// Whether the shader uses Vulkan's memory model, which cooperative matrices require, rather than GLSL's.
    pub(super) fn has_vulkan_model(&self) -> bool {
        self.needs.get().contains(DeviceFeature::JointMatrices)
    }

    /// Makes `kernel` the entry point.
    pub(super) fn finish(&self, kernel: Id) -> Code {
        let asm = self.asm;
        let model =
            if self.has_vulkan_model() { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        asm.add_to_module(
            Op::MemoryModel,
            vec![AddressingModel::PhysicalStorageBuffer64.into(), model.into()],
        );
        let entry =
            vec![ExecutionModel::GLCompute.into(), Operand::IdRef(kernel), ENTRY_NAME.into()];
        asm.add_to_module(Op::EntryPoint, [entry, ids(asm.global_variables())].concat());

        let extents = ids((0..3).map(|dimension| asm.specialised(dimension, 1).id()));
        let size = asm.define(Op::SpecConstantComposite, Some(self.triple()), extents);
        asm.decorate(size, Decoration::BuiltIn, Some(BuiltIn::WorkgroupSize.into()));

        // The `WorkgroupSize` built-in overrides this.
        asm.mode(kernel, ExecutionMode::LocalSize, &[1, 1, 1]);
        // Without this, lanes need not reconverge in control flow that is not uniform across the work-group.
        if self.needs.get().contains(DeviceFeature::SubGroups) {
            asm.add_to_module(Op::Extension, vec!["SPV_KHR_maximal_reconvergence".into()]);
            asm.mode(kernel, ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
        // The back end adds the modes that preserve subnormals and special values, as far as its device supports them.
        for bits in [32, 64].into_iter().filter(|&bits| asm.uses(Scalar::Float(bits))) {
            asm.require(Capability::RoundingModeRTE);
            asm.mode(kernel, ExecutionMode::RoundingModeRTE, &[bits]);
        }
        if asm.uses(Scalar::Float(64)) {
            self.need(DeviceFeature::Float64);
        }
        Code { bytes: asm.finish(1, 5), needs: self.needs.get() }
    }
}
