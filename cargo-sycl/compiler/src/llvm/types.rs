//! Types and their layout.

use std::fmt;

use super::Module;
use super::numbering::{self, sampled};
use super::sys::{self, Ref};

/// An address space, numbered as NVPTX numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Generic = 0,
    Global = 1,
    Local = 3,
    Private = 5,
}

impl Space {
    fn numbered(number: u32) -> Option<Self> {
        let all = [Self::Generic, Self::Global, Self::Local, Self::Private];
        all.into_iter().find(|&space| space as u32 == number)
    }
}

sampled! {
    /// A [`TypeKind`] without its details.
    TypeClass {
        Void = "ret void",
        Half = "freeze half poison",
        Single = "freeze float poison",
        Double = "freeze double poison",
        Quadruple = "freeze fp128 poison",
        Int = "freeze i32 poison",
        Function = "call void @any()",
        Struct = "freeze { i32 } poison",
        Array = "freeze [2 x i32] poison",
        Pointer = "freeze ptr poison",
        Vector = "freeze <2 x i32> poison",
    }
}

/// What a type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypeKind<'m> {
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// An IEEE float of this many bits.
    Float(u32),
    Pointer(Space),
    Array(Type<'m>, u64),
    Vector(Type<'m>, u32),
    Struct,
    Function,
    /// Any other, known or not. It has no size here, and every target refuses a value of it.
    Other,
}

/// A type of a module's context.
#[derive(Clone, Copy)]
pub(crate) struct Type<'m> {
    pub(super) raw: Ref,
    pub(super) module: &'m Module,
}

impl Module {
    pub(super) fn ty(&self, raw: Ref) -> Type<'_> {
        Type { raw, module: self }
    }

    pub(crate) fn void(&self) -> Type<'_> {
        // SAFETY: the context is live.
        self.ty(unsafe { sys::VoidTypeInContext(self.raw_context()) })
    }

    pub(crate) fn int(&self, bits: u32) -> Type<'_> {
        // SAFETY: the context is live.
        self.ty(unsafe { sys::IntTypeInContext(self.raw_context(), bits) })
    }

    /// `float` or `double`.
    pub(crate) fn float(&self, bits: u32) -> Type<'_> {
        assert!(matches!(bits, 32 | 64), "no float of {bits} bits");
        let make = if bits == 32 { sys::FloatTypeInContext } else { sys::DoubleTypeInContext };
        // SAFETY: the context is live.
        self.ty(unsafe { make(self.raw_context()) })
    }

    pub(crate) fn pointer(&self, space: Space) -> Type<'_> {
        // SAFETY: the context is live.
        self.ty(unsafe { sys::PointerTypeInContext(self.raw_context(), space as u32) })
    }

    pub(crate) fn structure<'m>(&'m self, fields: &[Type<'m>]) -> Type<'m> {
        let fields: Vec<_> = fields.iter().map(|field| field.raw).collect();
        // SAFETY: an array and its length.
        self.ty(unsafe {
            sys::StructTypeInContext(self.raw_context(), fields.as_ptr(), fields.len() as u32, 0)
        })
    }
}

impl<'m> Type<'m> {
    pub(crate) fn module(self) -> &'m Module {
        self.module
    }

    pub(crate) fn kind(self) -> TypeKind<'m> {
        let raw = self.raw;
        // SAFETY: each query is made only of the kind of type that has it.
        unsafe {
            let element = || self.module.ty(sys::GetElementType(raw));
            match self.class() {
                Some(TypeClass::Void) => TypeKind::Void,
                Some(TypeClass::Half) => TypeKind::Float(16),
                Some(TypeClass::Single) => TypeKind::Float(32),
                Some(TypeClass::Double) => TypeKind::Float(64),
                Some(TypeClass::Quadruple) => TypeKind::Float(128),
                Some(TypeClass::Int) => TypeKind::Int(sys::GetIntTypeWidth(raw)),
                Some(TypeClass::Function) => TypeKind::Function,
                Some(TypeClass::Struct) => TypeKind::Struct,
                Some(TypeClass::Array) => TypeKind::Array(element(), sys::GetArrayLength2(raw)),
                Some(TypeClass::Pointer) => Space::numbered(sys::GetPointerAddressSpace(raw))
                    .map_or(TypeKind::Other, TypeKind::Pointer),
                Some(TypeClass::Vector) => TypeKind::Vector(element(), sys::GetVectorSize(raw)),
                None => TypeKind::Other,
            }
        }
    }

    fn class(self) -> Option<TypeClass> {
        // SAFETY: the type is live.
        numbering::get().type_classes.get(unsafe { sys::GetTypeKind(self.raw) })
    }

    pub(super) fn is_vector(self) -> bool {
        self.class() == Some(TypeClass::Vector)
    }

    pub(crate) fn is_void(self) -> bool {
        self.kind() == TypeKind::Void
    }

    /// The width, if this is an integer.
    pub(crate) fn int_bits(self) -> Option<u32> {
        if let TypeKind::Int(bits) = self.kind() { Some(bits) } else { None }
    }

    /// The address space, if this is a pointer.
    pub(crate) fn space(self) -> Option<Space> {
        if let TypeKind::Pointer(space) = self.kind() { Some(space) } else { None }
    }

    pub(crate) fn array(self, count: u64) -> Self {
        // SAFETY: the type is live.
        self.module.ty(unsafe { sys::ArrayType2(self.raw, count) })
    }

    pub(crate) fn vector(self, count: u32) -> Self {
        // SAFETY: the type is live.
        self.module.ty(unsafe { sys::VectorType(self.raw, count) })
    }

    /// The type of a function that returns this.
    pub(crate) fn function(self, parameters: &[Self]) -> Self {
        let parameters: Vec<_> = parameters.iter().map(|parameter| parameter.raw).collect();
        // SAFETY: an array and its length.
        self.module.ty(unsafe {
            sys::FunctionType(self.raw, parameters.as_ptr(), parameters.len() as u32, 0)
        })
    }

    pub(super) fn expect_function(self) {
        assert_eq!(self.kind(), TypeKind::Function);
    }

    /// A function type's result and parameters.
    pub(crate) fn signature(self) -> (Self, Vec<Self>) {
        self.expect_function();
        // SAFETY: it is a function type, and there is room for its parameters.
        unsafe {
            let mut parameters =
                vec![std::ptr::null_mut(); sys::CountParamTypes(self.raw) as usize];
            sys::GetParamTypes(self.raw, parameters.as_mut_ptr());
            let parameters = parameters.into_iter().map(|raw| self.module.ty(raw)).collect();
            (self.module.ty(sys::GetReturnType(self.raw)), parameters)
        }
    }

    /// The byte offset and type of each member of a struct, array or vector; nothing for a scalar.
    pub(crate) fn members(self) -> Vec<(u64, Self)> {
        let repeat =
            |element: Self, count| (0..count).map(|i| (i * element.size(), element)).collect();
        match self.kind() {
            TypeKind::Array(element, count) => repeat(element, count),
            TypeKind::Vector(element, count) => repeat(element, count.into()),
            // SAFETY: it is a struct, and the indices are of its fields.
            TypeKind::Struct => unsafe {
                let field = |i| {
                    let ty = self.module.ty(sys::StructGetTypeAtIndex(self.raw, i));
                    (sys::OffsetOfElement(self.layout(), self.raw, i), ty)
                };
                (0..sys::CountStructElementTypes(self.raw)).map(field).collect()
            },
            _ => Vec::new(),
        }
    }

    /// The allocation size: the stride in an array, in bytes.
    pub(crate) fn size(self) -> u64 {
        // SAFETY: `layout` checks that the type has a size.
        unsafe { sys::ABISizeOfType(self.layout(), self.raw) }
    }

    /// The bytes that a store writes.
    pub(crate) fn store_size(self) -> u64 {
        // SAFETY: `layout` checks that the type has a size.
        unsafe { sys::StoreSizeOfType(self.layout(), self.raw) }
    }

    /// The bits that a value holds.
    pub(crate) fn bits(self) -> u32 {
        // SAFETY: `layout` checks that the type has a size.
        unsafe { sys::SizeOfTypeInBits(self.layout(), self.raw) as u32 }
    }

    fn layout(self) -> Ref {
        let sized = !matches!(self.kind(), TypeKind::Void | TypeKind::Function | TypeKind::Other);
        assert!(sized, "`{self:?}` has no size");
        // SAFETY: the module is live.
        unsafe { sys::GetModuleDataLayout(self.module.raw) }
    }
}

/// Compares and hashes handles by what they point to.
macro_rules! by_address {
    ($handle:ident) => {
        impl PartialEq for $handle<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.raw == other.raw
            }
        }

        impl Eq for $handle<'_> {}

        impl std::hash::Hash for $handle<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.raw.hash(state);
            }
        }
    };
}
pub(super) use by_address;

by_address!(Type);

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the text is ours.
        f.write_str(&unsafe { sys::take_message(sys::PrintTypeToString(self.raw)) })
    }
}

/// The greatest power of two that divides both an alignment and `bytes`.
pub(crate) fn common_alignment(alignment: u64, bytes: u64) -> u64 {
    1 << (alignment | bytes).trailing_zeros()
}
