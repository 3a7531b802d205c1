//! Builds and loads the back end's own shaders, each of which is one block of SPIR-V.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::Pod;
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryAccess,
    MemoryModel, Op, StorageClass,
};
use sycl_hal::abi::features::DeviceFeatures;
use sycl_hal::abi::table::{ENTRY_NAME, Image, ImageFormat};
use sycl_hal::spirv_words::{GLSL, literal, write};
use sycl_hal::{KernelSource, Result};

use crate::device::Context;
use crate::kernel::VulkanKernel;
use crate::probe::ProbeResults;

pub(crate) type Id = u32;

/// SPIR-V 1.5, as images are.
const VERSION: u32 = 0x0001_0500;

/// Loads a shader as any image is, since a driver's `Fma` may depend on what else is asked for.
pub(crate) fn load(
    context: &Arc<Context>,
    code: &[u32],
    needs: DeviceFeatures,
    group_size: [u32; 3],
) -> Result<VulkanKernel> {
    let code = bytemuck::cast_slice(code).to_vec();
    let image = Image { needs, ..Image::new(ImageFormat::SpirvVulkan, code, Vec::new()) };
    let source = KernelSource {
        name: "built in",
        image: &image,
        group_size,
        local_bytes: 0,
        specialised: &[],
        known: &[],
        cache: None,
    };
    let assumed = ProbeResults {
        fused_fma: Vec::new(),
        has_exact_division: false,
        has_dense_sub_groups: true,
        has_mapped_atomics: true,
    };
    VulkanKernel::new(context, &assumed, &source)
}

/// The sections of a module whose one function is one block.
#[derive(Default)]
pub(crate) struct Module {
    last_id: Id,
    capabilities: Vec<u32>,
    imports: Vec<u32>,
    pub(crate) annotations: Vec<u32>,
    declarations: Vec<u32>,
    body: Vec<u32>,
    types: HashMap<(Op, Vec<u32>), Id>,
    variables: Vec<Id>,
    glsl: Option<Id>,
    pub(crate) float_widths: Vec<u32>,
}

impl Module {
    pub(crate) fn new() -> Self {
        let mut module = Self::default();
        module.require(Capability::Shader);
        module.require(Capability::Int64);
        module.require(Capability::PhysicalStorageBufferAddresses);
        module
    }

    /// Declares so many 64-bit push constants, and loads them.
    pub(crate) fn parameters<const N: usize>(&mut self) -> [Id; N] {
        let long = self.integer(64);
        let block = self.ty(Op::TypeStruct, &[long; N]);
        write(&mut self.annotations, Op::Decorate, &[block, Decoration::Block as u32]);
        let variable = self.variable(StorageClass::PushConstant, block);
        let all = self.compute(Op::Load, block, &[variable]);
        std::array::from_fn(|index| {
            let index = index as u32;
            let decoration = [block, index, Decoration::Offset as u32, 8 * index];
            write(&mut self.annotations, Op::MemberDecorate, &decoration);
            self.compute(Op::CompositeExtract, long, &[all, index])
        })
    }

    pub(crate) fn load(&mut self, ty: Id, pointer: Id, alignment: u32) -> Id {
        self.compute(Op::Load, ty, &[pointer, MemoryAccess::ALIGNED.bits(), alignment])
    }

    pub(crate) fn store(&mut self, pointer: Id, value: Id, alignment: u32) {
        write(
            &mut self.body,
            Op::Store,
            &[pointer, value, MemoryAccess::ALIGNED.bits(), alignment],
        );
    }

    fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub(crate) fn require(&mut self, capability: Capability) {
        write(&mut self.capabilities, Op::Capability, &[capability as u32]);
    }

    pub(crate) fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        self.types.get(&key).copied().unwrap_or_else(|| {
            let id = self.id();
            write(&mut self.declarations, op, &[&[id], operands].concat());
            self.types.insert(key, id);
            id
        })
    }

    pub(crate) fn integer(&mut self, width: u32) -> Id {
        self.ty(Op::TypeInt, &[width, 0])
    }

    pub(crate) fn constant(&mut self, ty: Id, value: impl Pod) -> Id {
        let id = self.id();
        write(
            &mut self.declarations,
            Op::Constant,
            &[&[ty, id], bytemuck::cast_slice(&[value])].concat(),
        );
        id
    }

    pub(crate) fn word(&mut self, value: u32) -> Id {
        let ty = self.integer(32);
        self.constant(ty, value)
    }

    fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let (ty, id) = (self.ty(Op::TypePointer, &[class as u32, pointee]), self.id());
        write(&mut self.declarations, Op::Variable, &[ty, id, class as u32]);
        self.variables.push(id);
        id
    }

    pub(crate) fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        write(&mut self.body, op, &[&[ty, id], operands].concat());
        id
    }

    pub(crate) fn input(&mut self, input: BuiltIn) -> Id {
        let word = self.integer(32);
        let variable = self.variable(StorageClass::Input, word);
        let decoration = [variable, Decoration::BuiltIn as u32, input as u32];
        write(&mut self.annotations, Op::Decorate, &decoration);
        self.compute(Op::Load, word, &[variable])
    }

    /// `address` plus a 32-bit number of `bytes`.
    pub(crate) fn offset(&mut self, address: Id, bytes: Id) -> Id {
        let long = self.integer(64);
        let bytes = self.compute(Op::UConvert, long, &[bytes]);
        self.compute(Op::IAdd, long, &[address, bytes])
    }

    pub(crate) fn pointer(&mut self, pointee: Id, address: Id, offset: usize) -> Id {
        let ty = self.ty(Op::TypePointer, &[StorageClass::PhysicalStorageBuffer as u32, pointee]);
        let offset = self.word(offset as u32);
        let address = self.offset(address, offset);
        self.compute(Op::ConvertUToPtr, ty, &[address])
    }

    pub(crate) fn glsl(&mut self) -> Id {
        self.glsl.unwrap_or_else(|| {
            let id = self.id();
            write(&mut self.imports, Op::ExtInstImport, &[vec![id], literal(GLSL)].concat());
            *self.glsl.insert(id)
        })
    }

    pub(crate) fn finish(mut self, [x, y, z]: [u32; 3]) -> Vec<u32> {
        let void = self.ty(Op::TypeVoid, &[]);
        let (signature, main, label) = (self.ty(Op::TypeFunction, &[void]), self.id(), self.id());
        let header = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.id(), 0];
        let mut code = [header, self.capabilities, self.imports].concat();
        let model = [AddressingModel::PhysicalStorageBuffer64 as u32, MemoryModel::GLSL450 as u32];
        write(&mut code, Op::MemoryModel, &model);
        let entry = vec![ExecutionModel::GLCompute as u32, main];
        write(&mut code, Op::EntryPoint, &[entry, literal(ENTRY_NAME), self.variables].concat());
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
