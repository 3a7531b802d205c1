//! Functions and global variables.

use super::numbering::{self, sampled};
use super::sys::{self, Ref};
use super::{Block, Opcode, Type, Value, ValueKind};

sampled! {
    /// How the linker and the optimiser treat a definition.
    Linkage in "freeze ptr _" {
        /// Kept, and visible to other modules.
        External = "@variable",
        /// `linkonce_odr`: linked only if the destination module refers to it.
        LinkOnceOdr = "@on.demand",
        /// Seen only by its own module, and dropped if unused.
        Internal = "@internal",
        /// The same, and without a symbol in an object file.
        Private = "@private",
    }
}

const FUNCTION_INDEX: u32 = u32::MAX;

fn attribute_kind(name: &str) -> u32 {
    // SAFETY: a string and its length.
    let kind = unsafe { sys::GetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert_ne!(kind, 0, "this LLVM has no attribute `{name}`");
    kind
}

impl<'m> Value<'m> {
    fn global(self) -> Ref {
        let kind = self.kind();
        assert!(
            matches!(kind, ValueKind::Function | ValueKind::GlobalVariable | ValueKind::Alias),
            "{self:?}"
        );
        self.raw
    }

    fn function(self) -> Ref {
        self.expect(ValueKind::Function)
    }

    pub(crate) fn is_declaration(self) -> bool {
        // SAFETY: it is a global.
        unsafe { sys::IsDeclaration(self.global()) != 0 }
    }

    /// Whether other modules cannot see this global.
    pub(crate) fn is_internal(self) -> bool {
        // SAFETY: it is a global.
        let linkage = numbering::get().linkages.get(unsafe { sys::GetLinkage(self.global()) });
        matches!(linkage, Some(Linkage::Internal | Linkage::Private))
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        // SAFETY: it is a global, and only those that are not aliases have a comdat.
        unsafe {
            sys::SetVisibility(self.global(), 0);
            sys::SetLinkage(self.raw, numbering::get().linkages.number(linkage));
            if self.kind() != ValueKind::Alias {
                sys::SetComdat(self.raw, std::ptr::null_mut());
            }
        }
    }

    /// A function's type, or that of a global variable's contents.
    pub(crate) fn value_type(self) -> Type<'m> {
        // SAFETY: it is a global.
        self.module.ty(unsafe { sys::GlobalGetValueType(self.global()) })
    }

    pub(crate) fn initializer(self) -> Option<Self> {
        // SAFETY: it is a variable.
        self.module.optional(unsafe { sys::GetInitializer(self.expect(ValueKind::GlobalVariable)) })
    }

    pub(crate) fn set_initializer(self, contents: Self) {
        assert!(contents.is_constant() && contents.ty() == self.value_type());
        // SAFETY: a variable, and a constant of its type.
        unsafe { sys::SetInitializer(self.expect(ValueKind::GlobalVariable), contents.raw) }
    }

    /// Whether this is a global variable that is never written.
    pub(crate) fn is_immutable(self) -> bool {
        // SAFETY: it is a variable.
        self.kind() == ValueKind::GlobalVariable && unsafe { sys::IsGlobalConstant(self.raw) != 0 }
    }

    pub(crate) fn is_thread_local(self) -> bool {
        // SAFETY: it is a variable.
        unsafe { sys::IsThreadLocal(self.expect(ValueKind::GlobalVariable)) != 0 }
    }

    pub(crate) fn parameters(self) -> Vec<Self> {
        // SAFETY: it is a function, and the indices are of its parameters.
        self.module.values(unsafe {
            (0..sys::CountParams(self.function()))
                .map(|index| sys::GetParam(self.raw, index))
                .collect()
        })
    }

    /// The function that has this parameter.
    pub(crate) fn parent(self) -> Self {
        // SAFETY: it is a parameter.
        self.module.value(unsafe { sys::GetParamParent(self.expect(ValueKind::Argument)) })
    }

    /// A function's blocks, the entry first.
    pub(crate) fn blocks(self) -> Vec<Block<'m>> {
        // SAFETY: the function's own list.
        let blocks =
            unsafe { sys::list(sys::GetFirstBasicBlock(self.function()), sys::GetNextBasicBlock) };
        blocks.into_iter().map(|raw| self.module.block(raw)).collect()
    }

    pub(crate) fn entry_block(self) -> Block<'m> {
        // SAFETY: it is a function.
        self.module.block(unsafe { sys::GetFirstBasicBlock(self.function()) })
    }

    pub(crate) fn append_block(self) -> Block<'m> {
        let context = self.module.raw_context();
        // SAFETY: it is a function of this context.
        self.module.block(unsafe {
            sys::AppendBasicBlockInContext(context, self.function(), c"".as_ptr())
        })
    }

    /// A snapshot of all of a function's instructions.
    pub(crate) fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The direct calls of a function.
    pub(crate) fn calls(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    pub(crate) fn has_attribute(self, name: &str) -> bool {
        let kind = attribute_kind(name);
        // SAFETY: each call is given the kind of value that it takes.
        let attribute = unsafe {
            if self.opcode() == Opcode::Call {
                sys::GetCallSiteEnumAttribute(self.raw, FUNCTION_INDEX, kind)
            } else {
                sys::GetEnumAttributeAtIndex(self.function(), FUNCTION_INDEX, kind)
            }
        };
        !attribute.is_null()
    }

    /// Gives a function or a call an attribute such as `convergent`. One that takes a number gets zero,
    /// so `memory` is `memory(none)`.
    pub(crate) fn add_attribute(self, name: &str) {
        self.add_attribute_at(FUNCTION_INDEX, name, 0);
    }

    /// Gives a function's parameter an attribute, with its number if it takes one and zero if not.
    pub(crate) fn add_parameter_attribute(self, parameter: usize, name: &str, number: u64) {
        self.add_attribute_at(parameter as u32 + 1, name, number);
    }

    pub(crate) fn add_result_attribute(self, name: &str) {
        self.add_attribute_at(0, name, 0);
    }

    fn add_attribute_at(self, index: u32, name: &str, number: u64) {
        // SAFETY: each call is given the kind of value that it takes, of this context.
        unsafe {
            let attribute =
                sys::CreateEnumAttribute(self.module.raw_context(), attribute_kind(name), number);
            if self.opcode() == Opcode::Call {
                sys::AddCallSiteAttribute(self.raw, index, attribute);
            } else {
                sys::AddAttributeAtIndex(self.function(), index, attribute);
            }
        }
    }

    pub(crate) fn add_string_attribute(self, key: &str, value: &str) {
        let (context, key_at, value_at) = (self.module.raw_context(), key.as_ptr(), value.as_ptr());
        // SAFETY: it is a function of this context, and the strings come with their lengths.
        unsafe {
            let attribute = sys::CreateStringAttribute(
                context,
                key_at.cast(),
                key.len() as u32,
                value_at.cast(),
                value.len() as u32,
            );
            sys::AddAttributeAtIndex(self.function(), FUNCTION_INDEX, attribute);
        }
    }

    /// Whether a parameter of a function has an attribute such as `byval`.
    pub(crate) fn has_parameter_attribute(self, parameter: usize, name: &str) -> bool {
        let (index, kind) = (parameter as u32 + 1, attribute_kind(name));
        // SAFETY: it is a function.
        !unsafe { sys::GetEnumAttributeAtIndex(self.function(), index, kind) }.is_null()
    }

    /// The type of a function's `sret` parameter, through which it returns its result.
    pub(crate) fn sret_type(self) -> Option<Type<'m>> {
        // SAFETY: it is a function, and `sret`, where it is there, has a type.
        unsafe {
            let attribute =
                sys::GetEnumAttributeAtIndex(self.function(), 1, attribute_kind("sret"));
            (!attribute.is_null()).then(|| self.module.ty(sys::GetTypeAttributeValue(attribute)))
        }
    }

    /// The `align` attribute of a call's pointer argument, or 1.
    pub(crate) fn argument_alignment(self, argument: usize) -> u32 {
        assert_eq!(self.opcode(), Opcode::Call);
        let (index, kind) = (argument as u32 + 1, attribute_kind("align"));
        // SAFETY: it is a call, and only an attribute that is there is read.
        unsafe {
            let attribute = sys::GetCallSiteEnumAttribute(self.raw, index, kind);
            let bytes = if attribute.is_null() { 1 } else { sys::GetEnumAttributeValue(attribute) };
            u32::try_from(bytes).unwrap_or(1 << 31)
        }
    }

    /// The attributes of a call's result, at 0, or of an argument.
    pub(super) fn call_attributes(self, index: u32) -> Vec<Ref> {
        assert!(matches!(self.opcode(), Opcode::Call | Opcode::Invoke));
        // SAFETY: it is a call, and there is room for its attributes.
        unsafe {
            let count = sys::GetCallSiteAttributeCount(self.raw, index) as usize;
            let mut attributes = vec![std::ptr::null_mut(); count];
            sys::GetCallSiteAttributes(self.raw, index, attributes.as_mut_ptr());
            attributes
        }
    }

    /// Whether two calls have the same function type, and the same attributes on their arguments
    /// and results.
    pub(crate) fn has_same_call_signature(self, other: Self) -> bool {
        let mut indices = 0..=self.arguments().len() as u32;
        self.called_type() == other.called_type()
            && indices.all(|index| self.call_attributes(index) == other.call_attributes(index))
    }

    /// Removes an attribute from a function or a call.
    pub(crate) fn remove_attribute(self, name: &str) {
        self.remove_attribute_at(FUNCTION_INDEX, name);
    }

    /// Removes an attribute from a function's parameter or a call's argument.
    pub(crate) fn remove_parameter_attribute(self, parameter: usize, name: &str) {
        self.remove_attribute_at(parameter as u32 + 1, name);
    }

    pub(super) fn remove_result_attribute(self, name: &str) {
        self.remove_attribute_at(0, name);
    }

    fn remove_attribute_at(self, index: u32, name: &str) {
        // SAFETY: each call is given the kind of value that it takes.
        unsafe {
            if self.opcode() == Opcode::Call {
                sys::RemoveCallSiteEnumAttribute(self.raw, index, attribute_kind(name));
            } else {
                sys::RemoveEnumAttributeAtIndex(self.function(), index, attribute_kind(name));
            }
        }
    }

    /// Removes all of a function's string attributes, which describe the host's processor.
    pub(crate) fn remove_string_attributes(self) {
        // SAFETY: there is room for the function's attributes, and their keys live with the context.
        unsafe {
            let count = sys::GetAttributeCountAtIndex(self.function(), FUNCTION_INDEX);
            let mut attributes = vec![std::ptr::null_mut(); count as usize];
            sys::GetAttributesAtIndex(self.raw, FUNCTION_INDEX, attributes.as_mut_ptr());
            for attribute in attributes.into_iter().filter(|&a| sys::IsStringAttribute(a) != 0) {
                let mut len = 0;
                let key = sys::GetStringAttributeKind(attribute, &mut len);
                sys::RemoveStringAttributeAtIndex(self.raw, FUNCTION_INDEX, key, len);
            }
        }
    }

    pub(crate) fn remove_personality(self) {
        // SAFETY: it is a function, and null means none.
        unsafe { sys::SetPersonalityFn(self.function(), std::ptr::null_mut()) }
    }

    /// Makes a function a PTX entry point.
    pub(crate) fn make_ptx_kernel(self) {
        // SAFETY: it is a function.
        unsafe { sys::SetFunctionCallConv(self.function(), numbering::get().ptx_kernel) }
    }
}
