//! Creates constants, and reads their values and bytes.

use super::{Module, Opcode, Type, TypeKind, Value, ValueKind, sys};

/// The memory image of a constant.
#[derive(Debug, Default)]
pub(crate) struct ConstantData<'m> {
    /// Undefined bytes are zero, and so are those of `addresses`.
    pub(crate) bytes: Vec<u8>,
    /// The relocations: the offset of each address, the global or function that it points into, and
    /// the addend.
    pub(crate) addresses: Vec<(u64, Value<'m>, i64)>,
}

impl<'m> Type<'m> {
    /// The constant with these bits, of an integer type (which keeps as many as it has) or a float type.
    pub(crate) fn constant(self, bits: impl Into<u128>) -> Value<'m> {
        let bits = bits.into();
        let words = [bits as u64, (bits >> 64) as u64];
        // SAFETY: each call is given a type of the kind that it takes.
        self.module.value(unsafe {
            match self.kind() {
                TypeKind::Int(_) => sys::ConstIntOfArbitraryPrecision(self.raw, 2, words.as_ptr()),
                TypeKind::Float(width) => {
                    sys::ConstBitCast(self.module.int(width).constant(bits).raw, self.raw)
                }
                _ => panic!("`{self:?}` is not a number"),
            }
        })
    }

    pub(crate) fn zero(self) -> Value<'m> {
        // SAFETY: the type is live.
        self.module.value(unsafe { sys::ConstNull(self.raw) })
    }

    pub(crate) fn poison(self) -> Value<'m> {
        // SAFETY: the type is live.
        self.module.value(unsafe { sys::GetPoison(self.raw) })
    }
}

impl Module {
    pub(crate) fn bool(&self, value: bool) -> Value<'_> {
        self.int(1).constant(value)
    }

    pub(crate) fn u32(&self, value: u32) -> Value<'_> {
        self.int(32).constant(value)
    }

    pub(crate) fn u64(&self, value: u64) -> Value<'_> {
        self.int(64).constant(value)
    }

    /// The constant vector of these constants, which are of one type.
    pub(crate) fn vector<'m>(&'m self, lanes: &[Value<'m>]) -> Value<'m> {
        assert!(lanes.iter().all(|lane| lane.is_constant() && lane.ty() == lanes[0].ty()));
        let raw: Vec<_> = lanes.iter().map(|lane| lane.raw).collect();
        // SAFETY: an array of such constants, and its length.
        self.value(unsafe { sys::ConstVector(raw.as_ptr(), raw.len() as u32) })
    }

    /// Assembly without side effects, to be called with type `ty`.
    pub(crate) fn inline_assembly<'m>(
        &'m self,
        ty: Type<'m>,
        text: &str,
        constraints: &str,
    ) -> Value<'m> {
        ty.expect_function();
        let has_effects = constraints.contains("~{memory}").into();
        let (text_at, constraints_at) = (text.as_ptr().cast(), constraints.as_ptr().cast());
        // SAFETY: a function type, and strings with their lengths.
        self.value(unsafe {
            sys::GetInlineAsm(
                ty.raw,
                text_at,
                text.len(),
                constraints_at,
                constraints.len(),
                has_effects,
                0,
                0,
                0,
            )
        })
    }
}

impl<'m> Value<'m> {
    /// A constant integer of up to 64 bits, zero-extended.
    pub(crate) fn as_u64(self) -> Option<u64> {
        // SAFETY: it is such an integer.
        self.is_small_int().then(|| unsafe { sys::ConstIntGetZExtValue(self.raw) })
    }

    /// A constant integer of up to 64 bits, sign-extended.
    pub(crate) fn as_i64(self) -> Option<i64> {
        // SAFETY: it is such an integer.
        self.is_small_int().then(|| unsafe { sys::ConstIntGetSExtValue(self.raw) })
    }

    fn is_small_int(self) -> bool {
        self.kind() == ValueKind::Int && self.ty().int_bits().is_some_and(|bits| bits <= 64)
    }

    /// The bits of a constant integer or float of up to 128 bits.
    pub(crate) fn as_bits(self) -> Option<u128> {
        match (self.kind(), self.ty().kind()) {
            (ValueKind::Int, TypeKind::Int(..=64)) => self.as_u64().map(u128::from),
            // The C API cannot read the upper half, so parse the printed value.
            (ValueKind::Int, TypeKind::Int(bits @ ..=128)) => {
                let value: i128 = format!("{self:?}").split_once(' ')?.1.parse().ok()?;
                Some(value.cast_unsigned() & u128::MAX >> (128 - bits))
            }
            (ValueKind::Float, TypeKind::Float(bits)) => {
                // SAFETY: a constant, cast to a type of its size.
                let integer = unsafe { sys::ConstBitCast(self.raw, self.module.int(bits).raw) };
                self.module.value(integer).as_bits()
            }
            _ => None,
        }
    }

    /// A member of a constant struct, array or vector.
    pub(crate) fn member(self, index: usize) -> Option<Self> {
        // SAFETY: it is a constant, and LLVM checks the rest.
        let member =
            self.is_constant().then(|| unsafe { sys::GetAggregateElement(self.raw, index as u32) });
        self.module.optional(member?)
    }

    /// This constant, with zeros where it or a field of it is undefined.
    pub(crate) fn defined(self) -> Self {
        match (self.kind(), self.ty().kind()) {
            (ValueKind::Undefined, _) => self.ty().zero(),
            (ValueKind::Aggregate, TypeKind::Struct) => {
                let fields: Vec<_> = self.operands().iter().map(|it| it.defined().raw).collect();
                // SAFETY: a struct type, a constant for each of its fields, and their count.
                self.module.value(unsafe {
                    sys::ConstNamedStruct(self.ty().raw, fields.as_ptr(), fields.len() as u32)
                })
            }
            _ => self,
        }
    }

    /// The text of inline assembly.
    pub(crate) fn assembly_text(self) -> Option<String> {
        (self.kind() == ValueKind::InlineAssembly).then(|| {
            let mut len = 0;
            // SAFETY: it is assembly, whose text lives with the context.
            let text = unsafe { sys::bytes(sys::GetInlineAsmAsmString(self.raw, &mut len), len) };
            String::from_utf8_lossy(text).into_owned()
        })
    }

    /// The constraints on the operands of inline assembly.
    pub(crate) fn assembly_constraints(self) -> Option<String> {
        (self.kind() == ValueKind::InlineAssembly).then(|| {
            let mut len = 0;
            // SAFETY: it is assembly, whose constraints live with the context.
            let text =
                unsafe { sys::bytes(sys::GetInlineAsmConstraintString(self.raw, &mut len), len) };
            String::from_utf8_lossy(text).into_owned()
        })
    }

    /// The bytes of a constant, unless it is an expression other than an address plus an offset.
    pub(crate) fn data(self) -> Option<ConstantData<'m>> {
        let mut data =
            ConstantData { bytes: vec![0; self.ty().size() as usize], addresses: Vec::new() };
        self.lay_out(0, &mut data)?;
        Some(data)
    }

    fn lay_out(self, offset: u64, data: &mut ConstantData<'m>) -> Option<()> {
        let size = self.ty().store_size() as usize;
        let mut write = |bytes: &[u8]| {
            data.bytes[offset as usize..][..size].copy_from_slice(bytes.get(..size)?);
            Some(())
        };
        if let Some(bits) = self.as_bits() {
            return write(&bits.to_le_bytes());
        }
        if let Some(bytes) = self.as_byte_string() {
            return write(bytes);
        }
        match (self.kind(), self.opcode()) {
            (ValueKind::Zero | ValueKind::Undefined, _) => Some(()),
            (ValueKind::Aggregate, _) => {
                let members = self.ty().members().into_iter().enumerate();
                members
                    .into_iter()
                    .try_for_each(|(i, (at, _))| self.member(i)?.lay_out(offset + at, data))
            }
            (_, Opcode::PtrToInt) if size == 8 => self.operand(0).lay_out(offset, data),
            _ => {
                let (base, distance) = self.base_and_offset();
                match base.kind() {
                    ValueKind::Function | ValueKind::GlobalVariable => {
                        data.addresses.push((offset, base, distance));
                        Some(())
                    }
                    ValueKind::Zero => write(&distance.to_le_bytes()),
                    _ if base.opcode() == Opcode::IntToPtr => {
                        write(&base.operand(0).as_i64()?.wrapping_add(distance).to_le_bytes())
                    }
                    _ => None,
                }
            }
        }
    }

    fn as_byte_string(self) -> Option<&'m [u8]> {
        // SAFETY: only an array of plain data is asked, and its bytes live with the context.
        unsafe {
            (!sys::IsAConstantDataArray(self.raw).is_null() && sys::IsConstantString(self.raw) != 0)
                .then(|| {
                    let mut len = 0;
                    sys::bytes(sys::GetAsString(self.raw, &mut len), len)
                })
        }
    }
}
