//! Emits functions, and the instructions in their blocks.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, FunctionControl, Op};

use super::{Assembler, Flavour, Id, Pointer, Scalar, SsaValue, U64, ids, statement};

pub(super) struct Block {
    pub(super) label: Id,
    /// The `if` arm or loop body that contains it: an index into [`Function::closed`].
    pub(super) scope: usize,
    pub(super) body: Vec<Instruction>,
    /// Any merge instruction, and the terminator.
    pub(super) exit: Vec<Instruction>,
}

/// The function under construction. Code is appended to its last block.
#[derive(Default)]
pub(super) struct Function {
    pub(super) variables: Vec<Instruction>,
    pub(super) blocks: Vec<Block>,
    /// For each scope, whether it has ended.
    pub(super) closed: Vec<bool>,
    /// The continue target and the merge block of each enclosing loop.
    pub(super) loops: Vec<(Id, Id)>,
    /// The variable of each value that is used outside its scope.
    pub(super) spills: HashMap<Id, Pointer>,
}

impl Function {
    pub(super) fn current(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("code is written inside a function")
    }

    pub(super) fn open_scope(&mut self) -> usize {
        self.closed.push(false);
        self.closed.len() - 1
    }

    pub(super) fn start(&mut self, label: Id, scope: usize) {
        self.blocks.push(Block { label, scope, body: Vec::new(), exit: Vec::new() });
    }
}

impl SsaValue<'_> {
    /// Its id, and the [position](Assembler::position) of the block that defines it. `None` for a constant or a
    /// parameter.
    pub(crate) fn definition(self) -> Option<(Id, usize)> {
        Some((self.id, self.home?))
    }
}

impl Assembler {
    /// Adds an instruction that has a result.
    pub(crate) fn emit(&self, op: Op, ty: Id, operands: Vec<Operand>) -> Id {
        let id = self.id();
        let instruction = Instruction::new(op, Some(ty), Some(id), operands);
        self.function.borrow_mut().current().body.push(instruction);
        id
    }

    /// Adds an instruction that has no result.
    pub(crate) fn emit_void(&self, op: Op, operands: Vec<Operand>) {
        self.function.borrow_mut().current().body.push(statement(op, operands));
    }

    /// The index of the current block.
    pub(crate) fn position(&self) -> usize {
        self.function.borrow().blocks.len() - 1
    }

    /// The variable to which the value `id` is spilled, if it is used outside its scope.
    pub(crate) fn spill(&self, id: Id) -> Option<Pointer> {
        self.function.borrow().spills.get(&id).copied()
    }

    /// Stores `OpUndef` to `variables` at the start of the block at `position`.
    pub(crate) fn undefine_at(&self, position: usize, variables: impl Iterator<Item = Pointer>) {
        let store = |variable: Pointer| {
            let nothing = self.declare(Op::Undef, Some(self.ty(variable.pointee)), Vec::new());
            statement(Op::Store, variable.access(Some(nothing)))
        };
        let stores: Vec<_> = variables.map(store).collect();
        self.function.borrow_mut().blocks[position].body.splice(..0, stores);
    }

    /// Defines a `void` function with this many 64-bit `parameters`.
    pub(crate) fn void_function<'a, E>(
        &'a self,
        parameters: usize,
        body: impl FnOnce(Vec<SsaValue<'a>>) -> Result<(), E>,
    ) -> Result<Id, E> {
        let mut outcome = Ok(());
        let void = self.declare(Op::TypeVoid, None, Vec::new());
        let types: Vec<_> = (0..parameters).map(|_| self.ty(U64)).collect();
        let id = self.define_function(void, &types, FunctionControl::NONE, |parameters| {
            outcome = body(parameters.iter().map(|&id| self.unscoped(id, U64)).collect());
            statement(Op::Return, Vec::new())
        });
        outcome.map(|()| id)
    }

    /// Calls a helper function whose result and parameters have one type. For each name and type, the first call
    /// defines it from `body`.
    pub(crate) fn call<'a, const N: usize>(
        &'a self,
        name: &'static str,
        arguments: [SsaValue<'a>; N],
        body: impl FnOnce([SsaValue<'a>; N]) -> SsaValue<'a>,
    ) -> SsaValue<'a> {
        let scalar = arguments[0].ty;
        let known = self.routines.borrow().get(&(name, scalar)).copied();
        let function = known.unwrap_or_else(|| {
            let ty = self.ty(scalar);
            self.define_function(ty, &[ty; N], FunctionControl::DONT_INLINE, |parameters| {
                let result = body(std::array::from_fn(|i| self.unscoped(parameters[i], scalar)));
                statement(Op::ReturnValue, ids([result.id()]))
            })
        });
        self.routines.borrow_mut().insert((name, scalar), function);
        let operands = ids([function].into_iter().chain(arguments.map(SsaValue::id)));
        self.emit_scalar(Op::FunctionCall, scalar, operands)
    }

    /// `body` is given the parameters, and returns the function's last instruction.
    fn define_function(
        &self,
        result: Id,
        parameter_types: &[Id],
        control: FunctionControl,
        body: impl FnOnce(&[Id]) -> Instruction,
    ) -> Id {
        let mut function = Function::default();
        let scope = function.open_scope();
        function.start(self.id(), scope);
        let caller = self.function.replace(function);
        let parameters: Vec<_> = parameter_types.iter().map(|_| self.id()).collect();
        let last = body(&parameters);
        let mut function = self.function.replace(caller);
        function.current().exit.push(last);
        function.blocks[0].body.splice(..0, function.variables);

        let signature = ids([result].into_iter().chain(parameter_types.iter().copied()));
        let signature = Operand::IdRef(self.declare(Op::TypeFunction, None, signature));
        let (id, operands) = (self.id(), vec![control.into(), signature]);
        let parameter =
            |(&ty, id)| Instruction::new(Op::FunctionParameter, Some(ty), Some(id), Vec::new());
        let block = |block: Block| dr::Block {
            label: Some(Instruction::new(Op::Label, None, Some(block.label), Vec::new())),
            instructions: block.body.into_iter().chain(block.exit).collect(),
        };
        self.module.borrow_mut().functions.push(dr::Function {
            def: Some(Instruction::new(Op::Function, Some(result), Some(id), operands)),
            parameters: parameter_types.iter().zip(parameters).map(parameter).collect(),
            blocks: function.blocks.into_iter().map(block).collect(),
            end: Some(statement(Op::FunctionEnd, Vec::new())),
        });
        id
    }

    /// A value that is valid in every scope: a constant or a parameter.
    pub(crate) fn unscoped(&self, id: Id, ty: Scalar) -> SsaValue<'_> {
        SsaValue { asm: self, id, ty, home: None, known: None }
    }

    /// Adds an instruction whose result is a scalar.
    pub(crate) fn emit_scalar(&self, op: Op, ty: Scalar, operands: Vec<Operand>) -> SsaValue<'_> {
        let id = self.emit(op, self.ty(ty), operands);
        // Without `NoContraction`, Mesa also folds away a conversion to `f32` and back.
        if matches!(
            op,
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate | Op::FConvert | Op::ExtInst
        ) && matches!(ty, Scalar::Float(_))
            && self.flavour == Flavour::Vulkan
        {
            self.decorate(id, Decoration::NoContraction, None);
        }
        SsaValue { home: Some(self.position()), ..self.unscoped(id, ty) }
    }
}

/// Dead code elimination, for such values as the address of an element that is accessed by its index. One backward pass
/// is enough, since definitions precede all uses but those of phis.
pub(super) fn remove_unused_values(module: &mut dr::Module) {
    let phis = module.all_inst_iter().filter(|instruction| instruction.class.opcode == Op::Phi);
    let mut used: HashSet<_> =
        phis.flat_map(|phi| &phi.operands).filter_map(Operand::id_ref_any).collect();
    let mut removed = HashSet::new();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks).rev() {
        block.instructions.reverse();
        block.instructions.retain(|instruction| {
            let effect = instruction.class.opname.starts_with("Atomic");
            let unused = instruction.result_id.filter(|id| !effect && !used.contains(id));
            match unused {
                Some(id) => removed.extend([id]),
                None => used.extend(instruction.operands.iter().filter_map(Operand::id_ref_any)),
            }
            unused.is_none()
        });
        block.instructions.reverse();
    }
    module.annotations.retain(|note| !removed.contains(&note.operands[0].unwrap_id_ref()));
}
