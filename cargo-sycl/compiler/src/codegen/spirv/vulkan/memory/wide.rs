//! Puts together again the aligned 16-byte accesses that legalisation has cut into words. A driver
//! cannot, since it does not know that they are aligned.

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use super::layout::{Array, quad_type};
use super::offset::Offset;
use super::{Memory, Values, accessed_type, is_atomic};
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Pointer, U32, Word, ids};
use crate::codegen::spirv::origin::{Origin, Origins};
use crate::codegen::spirv::{scalar, sharing, untranslatable};
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value};

const BYTES: u32 = 16;

/// Four loads or four stores of neighbouring words, with no other access and no call between them.
type Quad<'m> = [Value<'m>; 4];

pub(super) struct Quads<'a, 'm> {
    by_member: HashMap<Value<'m>, Quad<'m>>,
    /// What the first load of a quad has read for the others.
    loaded: RefCell<HashMap<Value<'m>, Word<'a>>>,
}

impl<'m> Quads<'_, 'm> {
    pub(super) fn of(cfg: &Cfg<'m>, origins: &Origins<'m>) -> Self {
        let mut by_member = HashMap::new();
        for block in &cfg.blocks {
            let mut effects = block.instructions();
            effects.retain(|i| {
                origins.accesses.contains_key(i) || (i.ty().is_void() && i.opcode() != Opcode::Br)
            });
            for quad in effects.array_windows().filter(|quad| is_quad(quad, origins)) {
                by_member.extend(quad.map(|member| (member, *quad)));
            }
        }
        Self { by_member, loaded: RefCell::default() }
    }

    pub(super) fn has(&self, access: Value<'m>) -> bool {
        self.by_member.contains_key(&access)
    }
}

fn is_quad<'m>(quad: &Quad<'m>, origins: &Origins<'m>) -> bool {
    let place = |access: Value<'m>| {
        let is_word = matches!(access.opcode(), Opcode::Load | Opcode::Store)
            && !is_atomic(access)
            && accessed_type(access).bits() == 32
            && [Origin::Global, Origin::Local]
                .iter()
                .any(|only| origins.accesses[&access].iter().eq([only]));
        let (base, offset) = access.accessed_pointer().filter(|_| is_word)?.base_and_offset();
        Some(((access.opcode(), sharing::is_invariant(access)), base, offset))
    };
    place(quad[0]).is_some_and(|(kind, base, start)| {
        quad[0].alignment() >= BYTES
            && (1..4).all(|word| place(quad[word]) == Some((kind, base, start + 4 * word as i64)))
    })
}

impl<'a, 'm> Memory<'a, 'm> {
    /// The array that `access` is in, unless it is in a buffer.
    fn array_of(&self, access: Value<'m>) -> Option<Array> {
        self.layout.array(*self.origins.accesses[&access].first()?)
    }

    pub(super) fn is_wide(&self, access: Value<'m>) -> bool {
        self.quads.has(access) && self.array_of(access).is_none_or(|array| array.in_quads)
    }

    fn quad_pointer(&self, quad: Quad<'m>, values: Values<'_, 'a, 'm>) -> Result<Pointer> {
        let start = quad[0].accessed_pointer().ok_or_else(|| untranslatable(quad[0]))?;
        if let Some(array) = self.array_of(quad[0]) {
            let offset = Offset::of(self.asm, start, array, values)?;
            return Ok(array.quad(offset.quad_index()));
        }
        let (address, view) = (self.buffer_address(quad[0], values(start)?), self.view(quad[0]));
        let id = self.pointer_to(address, quad_type(self.asm), view);
        Ok(Pointer {
            alignment: Some(BYTES),
            is_shared: self.is_shared(view),
            ..Pointer::new(id, U32)
        })
    }

    /// A member of a quad. The first load reads for all, and the last store writes for all.
    pub(super) fn wide_access(
        &self,
        access: Value<'m>,
        values: Values<'_, 'a, 'm>,
    ) -> Result<Option<Word<'a>>> {
        let (asm, quad) = (self.asm, self.quads.by_member[&access]);
        if access.opcode() == Opcode::Store {
            if access == quad[3] {
                let words = quad.iter().map(|store| Ok(values(store.operand(0))?.to_bits().id()));
                let words = ids(words.collect::<Result<Vec<_>>>()?);
                let whole = asm.emit(Op::CompositeConstruct, quad_type(asm), words);
                asm.perform(Op::Store, self.quad_pointer(quad, values)?.access(Some(whole)));
            }
            return Ok(None);
        }
        if access == quad[0] {
            let is_volatile = quad.iter().any(|load| load.is_volatile());
            let from = Pointer { is_volatile, ..self.quad_pointer(quad, values)? }.access(None);
            let whole = Operand::IdRef(asm.emit(Op::Load, quad_type(asm), from));
            let word =
                |n: u32| asm.compute(Op::CompositeExtract, U32, vec![whole.clone(), n.into()]);
            self.quads.loaded.borrow_mut().extend(quad.into_iter().zip((0..).map(word)));
        }
        let ty = scalar::register(access.ty()).ok_or_else(|| untranslatable(access))?;
        Ok(Some(self.quads.loaded.borrow()[&access].cast(ty)))
    }
}
