//! Merges the aligned 16-byte accesses that legalisation has split into words back into `uvec4` accesses. A driver
//! cannot, since it does not know their alignment.

use std::cell::RefCell;
use std::collections::HashMap;

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use super::layout::{Array, vec4_type};
use super::offset::Offset;
use super::{Memory, OperandTranslator, accessed_type, is_atomic};
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::assembler::{Pointer, SsaValue, U32, ids};
use crate::codegen::spirv::origin::{Origin, Origins};
use crate::codegen::spirv::{coherence, scalar, untranslatable};
use crate::diagnostic::Result;
use crate::llvm::{Opcode, Value};

const BYTES: u32 = 16;

/// Four loads or four stores of adjacent words, with no other access and no call between them.
type Vec4Access<'m> = [Value<'m>; 4];

/// A kernel's accesses that can be merged.
pub(super) struct Vec4Accesses<'a, 'm> {
    by_member: HashMap<Value<'m>, Vec4Access<'m>>,
    /// The words that the first load of each four has read for all of them.
    loaded: RefCell<HashMap<Value<'m>, SsaValue<'a>>>,
}

impl<'m> Vec4Accesses<'_, 'm> {
    pub(super) fn of(cfg: &Cfg<'m>, origins: &Origins<'m>) -> Self {
        let mut by_member = HashMap::new();
        for block in &cfg.blocks {
            let mut effects = block.instructions();
            effects.retain(|i| {
                origins.accesses.contains_key(i) || (i.ty().is_void() && i.opcode() != Opcode::Br)
            });
            for vec4 in effects.array_windows().filter(|vec4| forms_vec4(vec4, origins)) {
                by_member.extend(vec4.map(|member| (member, *vec4)));
            }
        }
        Self { by_member, loaded: RefCell::default() }
    }

    pub(super) fn has(&self, access: Value<'m>) -> bool {
        self.by_member.contains_key(&access)
    }
}

fn forms_vec4<'m>(vec4: &Vec4Access<'m>, origins: &Origins<'m>) -> bool {
    let location = |access: Value<'m>| {
        let is_word = matches!(access.opcode(), Opcode::Load | Opcode::Store)
            && !is_atomic(access)
            && accessed_type(access).bits() == 32
            && [Origin::Global, Origin::Local]
                .iter()
                .any(|only| origins.accesses[&access].iter().eq([only]));
        let (base, offset) = access.accessed_pointer().filter(|_| is_word)?.base_and_offset();
        Some(((access.opcode(), coherence::is_invariant(access)), base, offset))
    };
    location(vec4[0]).is_some_and(|(kind, base, start)| {
        vec4[0].alignment() >= BYTES
            && (1..4)
                .all(|word| location(vec4[word]) == Some((kind, base, start + 4 * word as i64)))
    })
}

impl<'a, 'm> Memory<'a, 'm> {
    /// The array that `access` is in, unless it is in a buffer.
    fn array_of(&self, access: Value<'m>) -> Option<Array> {
        self.layout.array(*self.origins.accesses[&access].first()?)
    }

    pub(super) fn is_merged(&self, access: Value<'m>) -> bool {
        self.vec4_accesses.has(access) && self.array_of(access).is_none_or(|array| array.is_vec4)
    }

    fn vec4_pointer(
        &self,
        vec4: Vec4Access<'m>,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Pointer> {
        let start = vec4[0].accessed_pointer().ok_or_else(|| untranslatable(vec4[0]))?;
        if let Some(array) = self.array_of(vec4[0]) {
            let offset = Offset::of(self.asm, start, array, values)?;
            return Ok(array.vec4(offset.vec4_index()));
        }
        let (address, qualifier) =
            (self.buffer_address(vec4[0], start, values)?, self.qualifier(vec4[0]));
        let id = self.pointer_to(address, vec4_type(self.asm), qualifier);
        Ok(Pointer {
            alignment: Some(BYTES),
            is_shared: self.is_shared(qualifier),
            ..Pointer::new(id, U32)
        })
    }

    /// Translates one of four merged accesses. The first load reads for all, and the last store writes for all.
    pub(super) fn merged_access(
        &self,
        access: Value<'m>,
        values: OperandTranslator<'_, 'a, 'm>,
    ) -> Result<Option<SsaValue<'a>>> {
        let (asm, vec4) = (self.asm, self.vec4_accesses.by_member[&access]);
        if access.opcode() == Opcode::Store {
            if access == vec4[3] {
                let words = vec4.iter().map(|store| Ok(values(store.operand(0))?.to_bits().id()));
                let words = ids(words.collect::<Result<Vec<_>>>()?);
                let whole = asm.emit(Op::CompositeConstruct, vec4_type(asm), words);
                asm.emit_void(Op::Store, self.vec4_pointer(vec4, values)?.access(Some(whole)));
            }
            return Ok(None);
        }
        if access == vec4[0] {
            let is_volatile = vec4.iter().any(|load| load.is_volatile());
            let from = Pointer { is_volatile, ..self.vec4_pointer(vec4, values)? }.access(None);
            let whole = Operand::IdRef(asm.emit(Op::Load, vec4_type(asm), from));
            let word =
                |n: u32| asm.emit_scalar(Op::CompositeExtract, U32, vec![whole.clone(), n.into()]);
            self.vec4_accesses.loaded.borrow_mut().extend(vec4.into_iter().zip((0..).map(word)));
        }
        let ty = scalar::register(access.ty()).ok_or_else(|| untranslatable(access))?;
        Ok(Some(self.vec4_accesses.loaded.borrow()[&access].cast(ty)))
    }
}
