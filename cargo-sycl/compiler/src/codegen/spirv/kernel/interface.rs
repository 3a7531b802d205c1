//! A kernel's interface to the driver: its entry point, built-in variables, work-group memory and capabilities.

use std::cell::{Cell, OnceCell, RefCell};

use rspirv::dr::Operand;
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    Op, SourceLanguage, StorageClass,
};
use sycl_abi::features::{DeviceFeature, DeviceFeatures};
use sycl_abi::launch::LOCAL_ALIGNMENT;
use sycl_abi::table::spirv::{
    KERNEL_SUB_GROUP_SIZE, LOCAL_WORDS_CONSTANT, SUB_GROUP_SIZE_CONSTANT,
};
use sycl_abi::table::{ENTRY_NAME, FIRST_SPIRV_CONSTANT};

use super::pointers;
use crate::codegen::gpu::Code;
use crate::codegen::spirv::assembler::{Assembler, Id, Scalar, SsaValue, U32, U64, ids};
use crate::ir::builtin::Builtin;

pub(super) struct Interface<'a> {
    asm: &'a Assembler,
    inputs: RefCell<Vec<(BuiltIn, Id)>>,
    local_memory: OnceCell<Id>,
    /// A variable whose address stands for that of private memory.
    anchor: OnceCell<Id>,
    needs: Cell<DeviceFeatures>,
}

impl<'a> Interface<'a> {
    pub(super) fn new(asm: &'a Assembler) -> Self {
        let (inputs, local_memory, anchor, needs) = Default::default();
        Self { asm, inputs, local_memory, anchor, needs }
    }

    /// An id in the driver's own 64-bit type, if `builtin` reads one.
    pub(super) fn read_wide(&self, builtin: Builtin, index: u32) -> Option<SsaValue<'a>> {
        match (builtin, index) {
            (Builtin::HardwareLocalId, ..3) => Some(self.id(BuiltIn::LocalInvocationId, index)),
            (Builtin::HardwareGroupId, ..3) => Some(self.id(BuiltIn::WorkgroupId, index)),
            _ => None,
        }
    }

    /// The result of a builtin that reads an id, the work-group size or a specialisation constant, with this index.
    pub(super) fn read(&self, builtin: Builtin, index: u32) -> Option<SsaValue<'a>> {
        Some(match (builtin, index) {
            (Builtin::HardwareGroupSize, ..3) => self.asm.specialised(index, 1),
            (Builtin::SpecialisedConstant, _) => {
                self.asm.specialised(FIRST_SPIRV_CONSTANT + index, 0)
            }
            _ => self.read_wide(builtin, index)?.resize(U32),
        })
    }

    /// The result of a builtin that reads the lane id, or the sub-group's id or width.
    pub(super) fn read_sub_group(&self, builtin: Builtin) -> Option<SsaValue<'a>> {
        let input = match builtin {
            Builtin::SubGroupWidth => {
                return Some(self.asm.specialised(SUB_GROUP_SIZE_CONSTANT, KERNEL_SUB_GROUP_SIZE));
            }
            Builtin::SubGroupId => BuiltIn::SubgroupId,
            Builtin::Lane => BuiltIn::SubgroupLocalInvocationId,
            _ => return None,
        };
        Some(self.asm.emit_scalar(Op::Load, U32, ids([self.input(input, self.asm.ty(U32))])))
    }

    /// Loads the whole vector, since only that is a pattern which drivers turn into `get_local_id` and the like.
    fn id(&self, input: BuiltIn, dimension: u32) -> SsaValue<'a> {
        let asm = self.asm;
        let ty = asm.declare(Op::TypeVector, None, vec![Operand::IdRef(asm.ty(U64)), 3u32.into()]);
        let vector = asm.emit(Op::Load, ty, ids([self.input(input, ty)]));
        let operands = vec![Operand::IdRef(vector), dimension.into()];
        asm.emit_scalar(Op::CompositeExtract, U64, operands)
    }

    fn input(&self, input: BuiltIn, ty: Id) -> Id {
        let mut inputs = self.inputs.borrow_mut();
        if let Some(&(_, variable)) = inputs.iter().find(|&&(known, _)| known == input) {
            return variable;
        }
        let variable = self.asm.global_variable(StorageClass::Input, ty);
        self.asm.decorate(variable, Decoration::BuiltIn, Some(input.into()));
        self.asm.decorate(variable, Decoration::Constant, None);
        inputs.push((input, variable));
        variable
    }

    /// The address of work-group memory.
    pub(super) fn local_memory(&self) -> SsaValue<'a> {
        let (asm, class) = (self.asm, StorageClass::Workgroup);
        let variable = *self.local_memory.get_or_init(|| {
            let words = asm.specialised(LOCAL_WORDS_CONSTANT, 2);
            let ty = asm.declare(Op::TypeArray, None, ids([asm.ty(U32), words.id()]));
            let variable = asm.global_variable(class, ty);
            asm.decorate(variable, Decoration::Alignment, Some((LOCAL_ALIGNMENT as u32).into()));
            variable
        });
        pointers::untyped(asm, class, variable)
    }

    /// An address near all of the work-item's variables.
    pub(super) fn private_memory(&self) -> SsaValue<'a> {
        let variable = *self.anchor.get_or_init(|| self.asm.variable(U32).id);
        pointers::untyped(self.asm, StorageClass::Function, variable)
    }

    pub(super) fn need(&self, need: DeviceFeature) {
        let mut needs = self.needs.get();
        needs.insert(need);
        self.needs.set(needs);
    }

    /// Makes `kernel` the entry point.
    pub(super) fn finish(&self, kernel: Id) -> Code {
        let asm = self.asm;
        for capability in [Capability::Kernel, Capability::Addresses] {
            asm.require(capability);
        }
        for (ty, capability) in [
            (Scalar::Int(8), Capability::Int8),
            (Scalar::Int(16), Capability::Int16),
            (U64, Capability::Int64),
            (Scalar::Float(64), Capability::Float64),
            (Scalar::Pointer(StorageClass::Generic), Capability::GenericPointer),
        ] {
            if asm.uses(ty) {
                asm.require(capability);
            }
        }
        if asm.uses(Scalar::Float(64)) {
            self.need(DeviceFeature::Float64);
        }
        // This is what SYCL's compilers declare. Intel's drivers treat any other module as OpenCL C 1.2, and then drop
        // the orderings of atomics and contract arithmetic.
        asm.add_to_module(Op::Source, vec![SourceLanguage::OpenCL_CPP.into(), 100_000u32.into()]);
        let model = vec![AddressingModel::Physical64.into(), MemoryModel::OpenCL.into()];
        asm.add_to_module(Op::MemoryModel, model);
        let entry = vec![ExecutionModel::Kernel.into(), Operand::IdRef(kernel), ENTRY_NAME.into()];
        let inputs = ids(self.inputs.borrow().iter().map(|&(_, variable)| variable));
        asm.add_to_module(Op::EntryPoint, [entry, inputs].concat());
        asm.mode(kernel, ExecutionMode::ContractionOff, &[]);
        // The back end patches in the launch's work-group size.
        asm.mode(kernel, ExecutionMode::LocalSize, &[1, 1, 1]);
        let needs = self.needs.get();
        if !needs.contains(DeviceFeature::SubGroups) {
            return Code { bytes: asm.finish(1, 2), needs };
        }
        asm.require(Capability::GroupNonUniform);
        asm.require(Capability::SubgroupDispatch);
        asm.mode(kernel, ExecutionMode::SubgroupSize, &[KERNEL_SUB_GROUP_SIZE]);
        Code { bytes: asm.finish(1, 3), needs }
    }
}
