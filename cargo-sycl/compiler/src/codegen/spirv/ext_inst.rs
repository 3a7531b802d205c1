//! The extended instruction sets: `GLSL.std.450` for the Vulkan flavour, and `OpenCL.std` for the Kernel flavour.

use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as OpenCl};

use super::assembler::{Flavour, SsaValue, ids};

macro_rules! functions {
    ($($name:ident = $opencl:ident,)*) => {
        /// An instruction that both sets have, by its GLSL name. Its precision is the driver's.
        #[derive(Clone, Copy)]
        pub(super) enum ExtInst {
            $($name,)*
        }

        impl ExtInst {
            pub(super) fn of<const N: usize>(self, operands: [SsaValue<'_>; N]) -> SsaValue<'_> {
                match (self, operands[0].asm.flavour) {
                    $((Self::$name, Flavour::Vulkan) => glsl(Glsl::$name, operands),
                    (Self::$name, Flavour::Kernel) => opencl(OpenCl::$opencl, operands),)*
                }
            }
        }
    };
}

// OpenCL puts no bound on the error of a `native_` function. On a CPU those of `exp2`, `log2` and `rsqrt` exceed the
// bounds of `sycl::math::fast`, so these three use the full-precision forms.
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

/// An instruction of `GLSL.std.450`, whose result has the type of its operands.
pub(super) fn glsl<const N: usize>(op: Glsl, operands: [SsaValue<'_>; N]) -> SsaValue<'_> {
    extended("GLSL.std.450", op as u32, operands)
}

/// An instruction of `OpenCL.std`, whose result has the type of its operands.
pub(super) fn opencl<const N: usize>(op: OpenCl, operands: [SsaValue<'_>; N]) -> SsaValue<'_> {
    extended("OpenCL.std", op as u32, operands)
}

fn extended<'a, const N: usize>(set: &str, op: u32, operands: [SsaValue<'a>; N]) -> SsaValue<'a> {
    let SsaValue { asm, ty, .. } = operands[0];
    let set = asm.declare(Op::ExtInstImport, None, vec![set.into()]);
    let start = vec![Operand::IdRef(set), Operand::LiteralExtInstInteger(op)];
    asm.emit_scalar(Op::ExtInst, ty, [start, ids(operands.map(SsaValue::id))].concat())
}
