//! A builder for SPIR-V modules, at the level of shader source: expressions, `if`s, loops and variables.

mod flow;
mod function;
mod jumps;
mod value;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    Capability, Decoration, ExecutionMode, MemorySemantics, Op, Scope, StorageClass,
};

pub(super) use self::flow::Pointer;
use self::function::Function;
pub(super) use self::value::SsaValue;
use crate::ir::workarounds::Workarounds;

/// A SPIR-V result id.
pub(crate) type Id = u32;

/// The two dialects of SPIR-V.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// A compute shader.
    Vulkan,
    /// For OpenCL and Level Zero.
    Kernel,
}

/// The type of an [`SsaValue`]. Integers are signless, as in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Bool,
    Int(u32),
    Float(u32),
    /// A pointer to a byte, in the Kernel flavour.
    Pointer(StorageClass),
}

pub(super) const U32: Scalar = Scalar::Int(32);
pub(super) const U64: Scalar = Scalar::Int(64);

impl Scalar {
    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => bits,
            Self::Pointer(_) => 64,
        }
    }

    /// A mask of the type's bits.
    pub(super) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

type Declaration = (Op, Option<Id>, Vec<Operand>);

/// A module under construction, and the insertion point in its current function.
pub(crate) struct Assembler {
    pub(crate) flavour: Flavour,
    workarounds: Workarounds,
    module: RefCell<dr::Module>,
    last_id: Cell<Id>,
    declared: RefCell<HashMap<Declaration, Id>>,
    routines: RefCell<HashMap<(&'static str, Scalar), Id>>,
    specialised: RefCell<HashMap<u32, Id>>,
    function: RefCell<Function>,
}

pub(super) fn ids(ids: impl IntoIterator<Item = Id>) -> Vec<Operand> {
    ids.into_iter().map(Operand::IdRef).collect()
}

fn statement(op: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, None, None, operands)
}

impl Assembler {
    pub(super) fn new(flavour: Flavour, workarounds: Workarounds) -> Self {
        let (module, last_id, declared, routines, specialised, function) = Default::default();
        Self { flavour, workarounds, module, last_id, declared, routines, specialised, function }
    }

    pub(crate) fn works_around(&self, workaround: Workarounds) -> bool {
        self.workarounds.contains(workaround)
    }

    fn id(&self) -> Id {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    /// Adds a module-level instruction without a result, such as a capability, an extension or the memory model.
    pub(super) fn add_to_module(&self, op: Op, operands: Vec<Operand>) {
        let (module, instruction) = (&mut *self.module.borrow_mut(), statement(op, operands));
        let section = match op {
            Op::MemoryModel => return module.memory_model = Some(instruction),
            Op::Decorate | Op::MemberDecorate => return module.annotations.push(instruction),
            Op::Capability => &mut module.capabilities,
            Op::Extension => &mut module.extensions,
            Op::Source => &mut module.debug_string_source,
            Op::EntryPoint => &mut module.entry_points,
            _ => &mut module.execution_modes,
        };
        if !section.contains(&instruction) {
            section.push(instruction);
        }
    }

    pub(super) fn require(&self, capability: Capability) {
        self.add_to_module(Op::Capability, vec![capability.into()]);
    }

    pub(super) fn mode(&self, entry: Id, mode: ExecutionMode, values: &[u32]) {
        let values = values.iter().map(|&value| value.into());
        let operands = [Operand::IdRef(entry), mode.into()].into_iter().chain(values);
        self.add_to_module(Op::ExecutionMode, operands.collect());
    }

    pub(super) fn scope_operand(&self, scope: Scope) -> Operand {
        Operand::IdScope(self.u32(scope as u32).id())
    }

    pub(super) fn semantics_operand(&self, semantics: MemorySemantics) -> Operand {
        Operand::IdMemorySemantics(self.u32(semantics.bits()).id())
    }

    pub(super) fn decorate(&self, target: Id, decoration: Decoration, value: Option<Operand>) {
        let operands = [Operand::IdRef(target), decoration.into()];
        self.add_to_module(Op::Decorate, operands.into_iter().chain(value).collect());
    }

    pub(super) fn decorate_member(
        &self,
        structure: Id,
        member: u32,
        decoration: Decoration,
        value: Option<Operand>,
    ) {
        let operands = [Operand::IdRef(structure), member.into(), decoration.into()];
        self.add_to_module(Op::MemberDecorate, operands.into_iter().chain(value).collect());
    }

    /// Adds a new type, constant or global variable. It is not deduplicated, so it may be decorated.
    pub(super) fn define(&self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let (id, module) = (self.id(), &mut *self.module.borrow_mut());
        let section = match op {
            Op::ExtInstImport => &mut module.ext_inst_imports,
            _ => &mut module.types_global_values,
        };
        section.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// A deduplicated type, constant or extended instruction set, which is defined on first use.
    pub(super) fn declare(&self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let mut declared = self.declared.borrow_mut();
        let entry = declared.entry((op, ty, operands));
        *entry.or_insert_with_key(|(_, _, operands)| self.define(op, ty, operands.clone()))
    }

    /// The specialisation constant with this `SpecId`.
    pub(super) fn specialised(&self, number: u32, default: u32) -> SsaValue<'_> {
        let id = *self.specialised.borrow_mut().entry(number).or_insert_with(|| {
            let id = self.define(Op::SpecConstant, Some(self.ty(U32)), vec![default.into()]);
            self.decorate(id, Decoration::SpecId, Some(number.into()));
            id
        });
        self.unscoped(id, U32)
    }

    fn declaration(&self, scalar: Scalar) -> Declaration {
        match scalar {
            Scalar::Bool => (Op::TypeBool, None, Vec::new()),
            Scalar::Int(bits) => (Op::TypeInt, None, vec![bits.into(), 0u32.into()]),
            Scalar::Float(bits) => (Op::TypeFloat, None, vec![bits.into()]),
            Scalar::Pointer(class) => {
                (Op::TypePointer, None, vec![class.into(), Operand::IdRef(self.ty(Scalar::Int(8)))])
            }
        }
    }

    pub(super) fn ty(&self, scalar: Scalar) -> Id {
        let (op, ty, operands) = self.declaration(scalar);
        self.declare(op, ty, operands)
    }

    /// Whether this type has been declared so far.
    pub(super) fn uses(&self, scalar: Scalar) -> bool {
        if matches!(scalar, Scalar::Pointer(_)) && !self.uses(Scalar::Int(8)) {
            return false;
        }
        let declaration = self.declaration(scalar);
        self.declared.borrow().contains_key(&declaration)
    }

    pub(super) fn pointer_type(&self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    pub(super) fn global_variable(&self, class: StorageClass, ty: Id) -> Id {
        self.define(Op::Variable, Some(self.pointer_type(class, ty)), vec![class.into()])
    }

    pub(super) fn global_variables(&self) -> Vec<Id> {
        let module = self.module.borrow();
        let variables =
            module.types_global_values.iter().filter(|i| i.class.opcode == Op::Variable);
        variables.filter_map(|variable| variable.result_id).collect()
    }

    /// The module's binary, with this version of SPIR-V in its header.
    pub(super) fn finish(&self, major: u8, minor: u8) -> Vec<u8> {
        let mut module = self.module.take();
        function::remove_unused_values(&mut module);
        let mut header = dr::ModuleHeader::new(self.id());
        header.set_version(major, minor);
        module.header = Some(header);
        module.assemble().into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
