//! The functions that drivers supply: GLSL's for a shader, and OpenCL's for a kernel.

use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as OpenCl};

use super::assembler::{Flavour, Word, ids};

macro_rules! functions {
    ($($name:ident = $opencl:ident,)*) => {
        /// A function that both libraries have, by GLSL's name. Its precision is the driver's.
        #[derive(Clone, Copy)]
        pub(super) enum Library {
            $($name,)*
        }

        impl Library {
            pub(super) fn of<const N: usize>(self, operands: [Word<'_>; N]) -> Word<'_> {
                match (self, operands[0].asm.flavour) {
                    $((Self::$name, Flavour::Vulkan) => glsl(Glsl::$name, operands),
                    (Self::$name, Flavour::Kernel) => opencl(OpenCl::$opencl, operands),)*
                }
            }
        }
    };
}

// OpenCL puts no bound on the error of a `native_` function, and on a CPU those of `exp2`, `log2`
// and `rsqrt` are beyond the ones that `sycl::math::fast` states.
functions! {
    UMin = u_min,
    UMax = u_max,
    SMin = s_min,
    SMax = s_max,
    SAbs = s_abs,
    FAbs = fabs,
    Floor = floor,
    Ceil = ceil,
    Trunc = trunc,
    RoundEven = rint,
    Fma = fma,
    InverseSqrt = rsqrt,
    Sqrt = native_sqrt,
    Sin = native_sin,
    Cos = native_cos,
    Exp2 = exp2,
    Log2 = log2,
}

/// An instruction of GLSL's library, whose result has the type of its operands.
pub(super) fn glsl<const N: usize>(op: Glsl, operands: [Word<'_>; N]) -> Word<'_> {
    extended("GLSL.std.450", op as u32, operands)
}

/// An instruction of OpenCL's library, whose result has the type of its operands.
pub(super) fn opencl<const N: usize>(op: OpenCl, operands: [Word<'_>; N]) -> Word<'_> {
    extended("OpenCL.std", op as u32, operands)
}

fn extended<'a, const N: usize>(set: &str, op: u32, operands: [Word<'a>; N]) -> Word<'a> {
    let Word { asm, ty, .. } = operands[0];
    let set = asm.declare(Op::ExtInstImport, None, vec![set.into()]);
    let start = vec![Operand::IdRef(set), Operand::LiteralExtInstInteger(op)];
    asm.compute(Op::ExtInst, ty, [start, ids(operands.map(Word::id))].concat())
}
