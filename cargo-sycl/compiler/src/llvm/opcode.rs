//! LLVM's enumerations, with the numbers of its C API.

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $number:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $name {
            $($variant = $number,)*
        }

        impl $name {
            pub(super) fn from_raw(raw: i32) -> Option<Self> {
                match raw {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(super) use numbered;

numbered! {
    /// What an instruction or a constant expression does.
    Opcode {
        Other = 0, Ret = 1, Br = 2, Switch = 3, Invoke = 5, Unreachable = 7,
        Add = 8, FAdd = 9, Sub = 10, FSub = 11, Mul = 12, FMul = 13, UDiv = 14, SDiv = 15, FDiv = 16,
        URem = 17, SRem = 18, FRem = 19, Shl = 20, LShr = 21, AShr = 22, And = 23, Or = 24, Xor = 25,
        Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29,
        Trunc = 30, ZExt = 31, SExt = 32, FPToUI = 33, FPToSI = 34, UIToFP = 35, SIToFP = 36,
        FPTrunc = 37, FPExt = 38, PtrToInt = 39, IntToPtr = 40, BitCast = 41, AddrSpaceCast = 60,
        ICmp = 42, FCmp = 43, Phi = 44, Call = 45, Select = 46,
        ExtractElement = 50, InsertElement = 51, ShuffleVector = 52, ExtractValue = 53, InsertValue = 54,
        Fence = 55, AtomicCmpXchg = 56, AtomicRmw = 57, FNeg = 66, Freeze = 68, PtrToAddr = 69,
    }
}

numbered! {
    /// A comparison of integers or pointers.
    IntPredicate {
        Eq = 32, Ne = 33, Ugt = 34, Uge = 35, Ult = 36, Ule = 37, Sgt = 38, Sge = 39, Slt = 40, Sle = 41,
    }
}

numbered! {
    /// A comparison of floats. With a NaN, an `O`rdered one is false and a `U`nordered one true.
    FloatPredicate {
        False = 0, Oeq = 1, Ogt = 2, Oge = 3, Olt = 4, Ole = 5, One = 6, Ord = 7,
        Uno = 8, Ueq = 9, Ugt = 10, Uge = 11, Ult = 12, Ule = 13, Une = 14, True = 15,
    }
}

numbered! {
    /// The ordering of an atomic operation.
    Ordering {
        Unordered = 1, Relaxed = 2, Acquire = 4, Release = 5, AcqRel = 6, SeqCst = 7,
    }
}

numbered! {
    /// What an `atomicrmw` does.
    AtomicOp {
        Xchg = 0, Add = 1, Sub = 2, And = 3, Nand = 4, Or = 5, Xor = 6,
        Max = 7, Min = 8, UMax = 9, UMin = 10, FAdd = 11,
    }
}
