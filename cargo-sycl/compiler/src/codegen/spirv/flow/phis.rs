//! The variables of phis. An edge stores a phi's value, and its block loads it.
//!
//! A driver takes the phis of all the blocks that a loop's turn may start at to be live together, and thousands
//! of them stall or fail its compiler. But control heads for one block at a time, so those can share variables.

use std::collections::HashMap;

use super::structure::Statement;
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Assembler, Pointer, Scalar};
use crate::diagnostic::Result;
use crate::llvm::Value;

/// With fewer phis at a loop's starts, each keeps its own variable, which leaves a driver more to optimise.
const MANY: usize = 256;

#[derive(Default)]
pub(super) struct Phis<'m>(HashMap<Value<'m>, Pointer>);

impl<'m> Phis<'m> {
    /// For structured code, in which only the edge that is taken sets phis.
    pub(super) fn shared(
        asm: &Assembler,
        cfg: &Cfg<'m>,
        statements: &[Statement],
        register: impl Fn(Value<'m>) -> Result<Scalar>,
    ) -> Result<Self> {
        let (mut phis, mut pool) = (HashMap::new(), HashMap::new());
        for start in starts_with_many_phis(cfg, statements) {
            let mut counts = HashMap::<_, usize>::new();
            for phi in cfg.blocks[start].phis() {
                let ty = register(phi)?;
                let count = counts.entry(ty).or_default();
                phis.insert(phi, *pool.entry((ty, *count)).or_insert_with(|| asm.variable(ty)));
                *count += 1;
            }
        }
        Ok(Self(phis))
    }

    pub(super) fn variable(&mut self, asm: &Assembler, phi: Value<'m>, ty: Scalar) -> Pointer {
        *self.0.entry(phi).or_insert_with(|| asm.variable(ty))
    }
}

/// The starts of the loops that have several, with [`MANY`] phis in all.
fn starts_with_many_phis(cfg: &Cfg<'_>, statements: &[Statement]) -> Vec<usize> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(statements));
    while let Some(statement) = pending.pop() {
        match statement {
            Statement::If { then, otherwise, .. } => pending.extend(then.iter().chain(otherwise)),
            Statement::Loop { starts, turn } => {
                let phis: usize = starts.iter().map(|&start| cfg.blocks[start].phis().len()).sum();
                if starts.len() > 1 && phis >= MANY {
                    found.extend(starts);
                }
                pending.extend(turn);
            }
            _ => {}
        }
    }
    found
}
