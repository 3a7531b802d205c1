//! LLVM's enumerations of operations. Each variant is defined by instructions that have it, from which
//! [`numbering`](super::numbering) learns its number.

use super::numbering::sampled;

sampled! {
    /// What an instruction or a constant expression does.
    Opcode {
        Ret = "ret void",
        Br = "br label %next" | "br i1 %bit, label %next, label %next",
        Switch = "switch i32 %int, label %next []",
        Invoke = "invoke void @any() to label %next unwind label %next",
        Unreachable = "unreachable",
        Add = "add i32 %int, %int",
        Sub = "sub i32 %int, %int",
        Mul = "mul i32 %int, %int",
        UDiv = "udiv i32 %int, %int",
        SDiv = "sdiv i32 %int, %int",
        URem = "urem i32 %int, %int",
        SRem = "srem i32 %int, %int",
        Shl = "shl i32 %int, %int",
        LShr = "lshr i32 %int, %int",
        AShr = "ashr i32 %int, %int",
        And = "and i32 %int, %int",
        Or = "or i32 %int, %int",
        Xor = "xor i32 %int, %int",
        FNeg = "fneg float %float",
        FAdd = "fadd float %float, %float",
        FSub = "fsub float %float, %float",
        FMul = "fmul float %float, %float",
        FDiv = "fdiv float %float, %float",
        FRem = "frem float %float, %float",
        Alloca = "alloca i32",
        Load = "load i32, ptr %pointer",
        Store = "store i32 %int, ptr %pointer",
        GetElementPtr = "getelementptr i8, ptr %pointer, i32 %int",
        Trunc = "trunc i32 %int to i8",
        ZExt = "zext i32 %int to i64",
        SExt = "sext i32 %int to i64",
        FPToUI = "fptoui float %float to i32",
        FPToSI = "fptosi float %float to i32",
        UIToFP = "uitofp i32 %int to float",
        SIToFP = "sitofp i32 %int to float",
        FPTrunc = "fptrunc float %float to half",
        FPExt = "fpext float %float to double",
        PtrToInt = "ptrtoint ptr %pointer to i64",
        PtrToAddr = "ptrtoaddr ptr %pointer to i64",
        IntToPtr = "inttoptr i32 %int to ptr",
        BitCast = "bitcast i32 %int to float",
        AddrSpaceCast = "addrspacecast ptr %pointer to ptr addrspace(1)",
        ICmp = "icmp eq i32 %int, %int",
        FCmp = "fcmp oeq float %float, %float",
        Phi = "phi i32 [%int, %next]",
        Call = "call void @any()",
        Select = "select i1 %bit, i32 %int, i32 %int",
        ExtractElement = "extractelement <2 x i32> %vector, i32 %int",
        InsertElement = "insertelement <2 x i32> %vector, i32 %int, i32 %int",
        ShuffleVector = "shufflevector <2 x i32> %vector, <2 x i32> %vector, <2 x i32> poison",
        ExtractValue = "extractvalue { i32 } %struct, 0",
        InsertValue = "insertvalue { i32 } %struct, i32 %int, 0",
        Fence = "fence acquire",
        AtomicCmpXchg = "cmpxchg ptr %pointer, i32 %int, i32 %int monotonic monotonic",
        AtomicRmw = "atomicrmw add ptr %pointer, i32 %int monotonic",
        Freeze = "freeze i32 %int",
        /// A host-only instruction, which every target rejects. Also any value that has no opcode.
        Other = "landingpad i32 cleanup"
            | "resume i32 %int"
            | "cleanuppad within none []"
            | "cleanupret from none unwind to caller"
            | "catchswitch within none [label %next] unwind to caller"
            | "catchpad within %token []"
            | "catchret from %token to label %next"
            | "indirectbr ptr %pointer, []"
            | "callbr void asm \"\", \"\"() to label %next []"
            | "va_arg ptr %pointer, i32",
    }
}

impl Opcode {
    pub(super) fn is_binary(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Sub | Mul | UDiv | SDiv | URem | SRem)
            || matches!(self, Shl | LShr | AShr | And | Or | Xor | FAdd | FSub | FMul | FDiv | FRem)
    }

    /// Whether it converts a number to another numeric type.
    pub(crate) fn is_conversion(self) -> bool {
        use Opcode::*;
        matches!(self, Trunc | ZExt | SExt | FPToUI | FPToSI | UIToFP | SIToFP | FPTrunc | FPExt)
    }

    pub(super) fn is_cast(self) -> bool {
        use Opcode::*;
        self.is_conversion() || matches!(self, PtrToInt | IntToPtr | BitCast | AddrSpaceCast)
    }
}

sampled! {
    /// A comparison of integers or pointers.
    IntPredicate in "icmp _ i32 %int, %int" {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

sampled! {
    /// A comparison of floats. With a NaN, an `O`rdered one is false and a `U`nordered one true.
    FloatPredicate in "fcmp _ float %float, %float" {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one",
        Ord = "ord", Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Une = "une", True = "true",
    }
}

sampled! {
    /// The ordering of an atomic operation.
    Ordering {
        Unordered = "load atomic i32, ptr %pointer unordered, align 4",
        Relaxed = "load atomic i32, ptr %pointer monotonic, align 4",
        Acquire = "fence acquire",
        Release = "fence release",
        AcqRel = "fence acq_rel",
        SeqCst = "fence seq_cst",
    }
}

sampled! {
    /// What an `atomicrmw` does.
    AtomicOp in "atomicrmw _ monotonic" {
        Xchg = "xchg ptr %pointer, i32 %int",
        Add = "add ptr %pointer, i32 %int",
        Sub = "sub ptr %pointer, i32 %int",
        And = "and ptr %pointer, i32 %int",
        Nand = "nand ptr %pointer, i32 %int",
        Or = "or ptr %pointer, i32 %int",
        Xor = "xor ptr %pointer, i32 %int",
        Max = "max ptr %pointer, i32 %int",
        Min = "min ptr %pointer, i32 %int",
        UMax = "umax ptr %pointer, i32 %int",
        UMin = "umin ptr %pointer, i32 %int",
        FAdd = "fadd ptr %pointer, float %float",
    }
}
