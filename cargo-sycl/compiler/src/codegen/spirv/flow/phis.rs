//! Demotes phis to variables: each edge stores its incoming value, and the phi's block loads it.
//!
//! A driver considers the phis of all the blocks at which an iteration may start to be live at once, and thousands of
//! them stall or crash its compiler. But only one of those blocks is the destination at a time, so they can share
//! variables.

use std::collections::HashMap;

use super::structuriser::Statement;
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Assembler, Pointer, Scalar};
use crate::diagnostic::Result;
use crate::llvm::Value;

/// With fewer phis than this at a loop's starts, each keeps its own variable, which drivers optimise better.
const MIN_SHARED_PHIS: usize = 256;

#[derive(Default)]
pub(super) struct Phis<'m>(HashMap<Value<'m>, Pointer>);

impl<'m> Phis<'m> {
    /// Shares variables where that helps. Only for structured code, in which only the taken edge sets phis.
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

/// The start blocks of each loop that has several, with at least [`MIN_SHARED_PHIS`] phis among them.
fn starts_with_many_phis(cfg: &Cfg<'_>, statements: &[Statement]) -> Vec<usize> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(statements));
    while let Some(statement) = pending.pop() {
        match statement {
            Statement::If { then, otherwise, .. } => pending.extend(then.iter().chain(otherwise)),
            Statement::Loop { starts, iteration } => {
                let phis: usize = starts.iter().map(|&start| cfg.blocks[start].phis().len()).sum();
                if starts.len() > 1 && phis >= MIN_SHARED_PHIS {
                    found.extend(starts);
                }
                pending.extend(iteration);
            }
            _ => {}
        }
    }
    found
}
