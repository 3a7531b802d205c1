//! Discovers the numeric values of the C API's enumerations and flags in the loaded library.
//!
//! They change between releases: LLVM 23 gave the value kind of float constants to byte constants.
//! So none is copied from a header. Each is found by parsing a sample line of IR and querying it. A
//! number that no sample produced is never guessed at: it stops the compilation.

use std::fmt::Debug;
use std::rc::Rc;
use std::sync::OnceLock;

use super::function::Linkage;
use super::sys::{self, Ref};
use super::types::TypeClass;
use super::{
    AtomicOp, Context, FloatPredicate, IntPredicate, LlvmError, Module, Opcode, Ordering, ValueKind,
};

/// An enumeration whose variants are defined by samples of IR.
pub(super) trait Sampled: Copy + Debug + PartialEq + 'static {
    /// A line of IR, with `_` where a sample goes.
    const LINE: &str;
    const SAMPLES: &[(Self, &str)];
}

/// Declares a [`Sampled`] enumeration. Its lines may use the names that [`Sample::parse`] defines.
macro_rules! sampled {
    ($(#[$doc:meta])* $name:ident { $($variants:tt)* }) => {
        sampled!($(#[$doc])* $name in "_" { $($variants)* });
    };
    ($(#[$doc:meta])* $name:ident in $line:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $($sample:literal)|+),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $crate::llvm::numbering::Sampled for $name {
            const LINE: &str = $line;
            const SAMPLES: &[(Self, &str)] = &[$($((Self::$variant, $sample),)+)*];
        }
    };
}
pub(super) use sampled;

/// The variants of one enumeration, by number.
pub(super) struct Table<T>(Vec<Option<T>>);

impl<T: Sampled> Table<T> {
    fn learn(context: &Rc<Context>, ask: impl Fn(&Sample) -> i32) -> Result<Self, LlvmError> {
        let mut table = Self(Vec::new());
        for &(variant, text) in T::SAMPLES {
            let line = T::LINE.replace('_', text);
            table.insert(ask(&Sample::parse(context, &line)?), variant)?;
        }
        Ok(table)
    }

    fn insert(&mut self, number: i32, variant: T) -> Result<(), LlvmError> {
        let Ok(index) = u8::try_from(number).map(usize::from) else {
            return Err(LlvmError(format!("it gives `{variant:?}` the number {number}")));
        };
        self.0.resize(self.0.len().max(index + 1), None);
        match self.0[index].replace(variant) {
            Some(other) if other != variant => {
                Err(LlvmError(format!("it does not tell `{other:?}` from `{variant:?}`")))
            }
            _ => Ok(()),
        }
    }

    /// `None` if no sample had this number.
    pub(super) fn get(&self, number: i32) -> Option<T> {
        *self.0.get(usize::try_from(number).ok()?)?
    }

    /// The number of a variant that has only one.
    pub(super) fn number(&self, variant: T) -> i32 {
        let index = self.0.iter().position(|&known| known == Some(variant));
        index.expect("every variant has a sample") as i32
    }
}

pub(super) struct Numbering {
    pub(super) opcodes: Table<Opcode>,
    pub(super) value_kinds: Table<ValueKind>,
    pub(super) type_classes: Table<TypeClass>,
    pub(super) int_predicates: Table<IntPredicate>,
    pub(super) float_predicates: Table<FloatPredicate>,
    pub(super) orderings: Table<Ordering>,
    /// The ordering of a plain access.
    pub(super) not_atomic: i32,
    pub(super) atomic_ops: Table<AtomicOp>,
    pub(super) linkages: Table<Linkage>,
    /// Three of the fast-math flags.
    pub(super) contract: u32,
    pub(super) reciprocal: u32,
    pub(super) no_signed_zeros: u32,
    /// The calling convention of a PTX entry point.
    pub(super) ptx_kernel: u32,
    pub(super) debug: DebugNumbering,
}

/// The layout of scopes in debug metadata.
pub(super) struct DebugNumbering {
    /// The metadata kind of a function's scope.
    pub(super) subprogram: u32,
    /// Which of its operands are the function's name and its symbol.
    pub(super) name: usize,
    pub(super) symbol: usize,
    /// Which operand of any other scope is its parent scope.
    pub(super) parent: usize,
}

static NUMBERING: OnceLock<Numbering> = OnceLock::new();

pub(super) fn get() -> &'static Numbering {
    NUMBERING.get().expect("LLVM is loaded before it is used")
}

/// Stops the compilation at an opcode or a kind that no sample had. `example` is a value or type with it.
#[cold]
pub(super) fn unknown(what: &str, example: String) -> ! {
    let version = super::version();
    panic!("LLVM {version} has {what} that this compiler does not know: `{}`", example.trim())
}

/// Needs the library's functions bound.
pub(super) fn learn() -> Result<(), LlvmError> {
    let context = &Context::new();
    let sample = |line| Sample::parse(context, line);
    // SAFETY: each query is made of samples that are written to be of the kind that it takes.
    let numbering = unsafe {
        let flags = |line| sample(line).map(|it| sys::GetFastMathFlags(it.instruction));
        Numbering {
            opcodes: Table::learn(context, |it| sys::GetInstructionOpcode(it.instruction))?,
            value_kinds: Table::learn(context, |it| sys::GetValueKind(it.operand()))?,
            type_classes: Table::learn(context, |it| sys::GetTypeKind(it.ty()))?,
            int_predicates: Table::learn(context, |it| sys::GetICmpPredicate(it.instruction))?,
            float_predicates: Table::learn(context, |it| sys::GetFCmpPredicate(it.instruction))?,
            orderings: Table::learn(context, |it| sys::GetOrdering(it.instruction))?,
            not_atomic: sys::GetOrdering(sample("load i32, ptr %pointer")?.instruction),
            atomic_ops: Table::learn(context, |it| sys::GetAtomicRMWBinOp(it.instruction))?,
            linkages: Table::learn(context, |it| sys::GetLinkage(it.operand()))?,
            contract: flags("fneg contract float %float")?,
            reciprocal: flags("fneg arcp float %float")?,
            no_signed_zeros: flags("fneg nsz float %float")?,
            ptx_kernel: sys::GetInstructionCallConv(
                sample("call ptx_kernel void @any()")?.instruction,
            ),
            debug: DebugNumbering::learn(context)?,
        }
    };
    NUMBERING.get_or_init(|| numbering);
    Ok(())
}

impl DebugNumbering {
    fn learn(context: &Rc<Context>) -> Result<Self, LlvmError> {
        const TEXT: &str = r#"
            define void @sample() !dbg !0 { ret void, !dbg !DILocation(scope: !1) }
            !0 = distinct !DISubprogram(name: "name", linkageName: "symbol", type: !2, unit: !3)
            !1 = distinct !DILexicalBlock(scope: !0)
            !2 = !DISubroutineType(types: !{})
            !3 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !4)
            !4 = !DIFile(filename: "sample.rs", directory: "")
            !5 = !{i32 2, !"Debug Info Version", i32 3}
            !llvm.dbg.cu = !{!3}
            !llvm.module.flags = !{!5}"#;
        let sample = Sample::first_in(context, TEXT)?;
        let module = &sample.module;
        // SAFETY: only a location that is there is read, and any value may be asked for its string.
        unsafe {
            let location = sys::InstructionGetDebugLoc(sample.instruction);
            let subprogram = sys::GetSubprogram(sample.function);
            if location.is_null() || subprogram.is_null() {
                return Err(LlvmError("it drops our debug information".into()));
            }
            let block = sys::DILocationGetScope(location);
            let find = |node, what: &str, is_it: &dyn Fn(Ref) -> bool| {
                let mut operands = module.metadata_operands(node).into_iter();
                let found = operands.position(|operand| !operand.is_null() && is_it(operand));
                found.ok_or_else(|| LlvmError(format!("its debug information hides the {what}")))
            };
            let text = |text: &str| {
                find(subprogram, text, &|operand| module.metadata_text(operand) == text)
            };
            Ok(Self {
                subprogram: sys::GetMetadataKind(subprogram),
                name: text("name")?,
                symbol: text("symbol")?,
                parent: find(block, "scope", &|it| sys::ValueAsMetadata(it) == subprogram)?,
            })
        }
    }
}

/// One instruction in a module of its own, which is parsed but need not be valid.
struct Sample {
    module: Module,
    function: Ref,
    instruction: Ref,
}

impl Sample {
    fn parse(context: &Rc<Context>, line: &str) -> Result<Self, LlvmError> {
        let text = format!(
            r#"define void @sample(
                 i1 %bit, i32 %int, float %float, ptr %pointer, <2 x i32> %vector, {{ i32 }} %struct
               ) {{
                 {line}
                 unreachable
               next:
                 %token = cleanuppad within none []
                 unreachable
               }}
               declare void @any(...)
               @variable = global i8 0
               @on.demand = linkonce_odr global i8 0
               @internal = internal global i8 0
               @private = private global i8 0
               @alias = alias i8, ptr @variable
               @ifunc = ifunc void (), ptr @sample"#
        );
        Self::first_in(context, &text).map_err(|error| {
            let reason = error.0.lines().next().unwrap_or_default();
            LlvmError(format!("it does not parse `{line}`: {reason}"))
        })
    }

    /// The first instruction in a module that starts with a definition.
    fn first_in(context: &Rc<Context>, text: &str) -> Result<Self, LlvmError> {
        let module = Module::parse(context, text.as_bytes())?;
        // SAFETY: the module starts with a function, and that with an instruction.
        unsafe {
            let function = sys::GetFirstFunction(module.raw);
            let instruction = sys::GetFirstInstruction(sys::GetFirstBasicBlock(function));
            Ok(Self { module, function, instruction })
        }
    }

    /// # Safety
    /// The instruction has an operand.
    unsafe fn operand(&self) -> Ref {
        // SAFETY: the caller's promise.
        unsafe { sys::GetOperand(self.instruction, 0) }
    }

    /// The type that a call is made with, or else that of the first operand, or else the result's.
    fn ty(&self) -> Ref {
        // SAFETY: each query is made only of an instruction that has it.
        unsafe {
            if !sys::IsACallInst(self.instruction).is_null() {
                sys::GetCalledFunctionType(self.instruction)
            } else if sys::GetNumOperands(self.instruction) > 0 {
                sys::TypeOf(self.operand())
            } else {
                sys::TypeOf(self.instruction)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::TypeKind;
    use crate::testing::parse;

    #[test]
    fn two_variants_never_share_a_number() {
        let mut table = Table(Vec::new());
        table.insert(19, ValueKind::Float).unwrap();
        table.insert(19, ValueKind::Float).unwrap();
        assert_eq!(
            [18, 19, 20, -1].map(|n| table.get(n)),
            [None, Some(ValueKind::Float), None, None]
        );
        let error = table.insert(19, ValueKind::Zero).unwrap_err();
        assert_eq!(error.0, "it does not tell `Float` from `Zero`");
    }

    #[test]
    fn constants_are_read_as_what_they_are() {
        let module = parse(
            "@float = constant float 1.5
             @floats = constant <2 x float> splat (float 1.5)
             @ints = constant <2 x i16> splat (i16 258)
             @zeros = constant <2 x float> zeroinitializer
             @huge = constant i256 7",
        );
        let value = |name| module.global(name).unwrap().initializer().unwrap();
        assert_eq!(value("float").as_bits(), Some(1.5f32.to_bits().into()));
        assert_eq!(value("float").ty().kind(), TypeKind::Float(32));
        assert_eq!([value("floats").kind(), value("ints").kind()], [ValueKind::Aggregate; 2]);
        assert_eq!(value("floats").data().unwrap().bytes, 1.5f32.to_le_bytes().repeat(2));
        assert_eq!(value("ints").data().unwrap().bytes, [2, 1, 2, 1]);
        assert_eq!(value("zeros").data().unwrap().bytes, [0; 8]);
        assert!(value("huge").data().is_none());
    }

    #[test]
    #[should_panic = "has a kind of value that this compiler does not know: `ptr no_cfi @f`"]
    fn a_constant_that_the_c_api_calls_an_instruction_is_not_one() {
        let module = parse("declare void @f() @address = constant ptr no_cfi @f");
        module.global("address").unwrap().initializer().unwrap().kind();
    }
}
