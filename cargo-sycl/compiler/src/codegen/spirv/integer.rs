//! Translates the integer intrinsics. Vulkan counts and reverses bits only in 32-bit words, and OpenCL has no bit
//! reversal.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as OpenCl};

use super::assembler::{Flavour, SsaValue, U32, U64};
use super::ext_inst::{ExtInst, glsl, opencl};
use super::scalar::{signed, unsigned, wrap};

/// Translates the intrinsic called `name`, on integers of this many bits.
pub(super) fn intrinsic<'a>(
    name: &str,
    bits: u32,
    arguments: &[SsaValue<'a>],
) -> Option<SsaValue<'a>> {
    let result = match (name, bits, arguments) {
        ("umin", _, &[a, b]) => ExtInst::UMin.of([unsigned(a), unsigned(b)]),
        ("umax", _, &[a, b]) => ExtInst::UMax.of([unsigned(a), unsigned(b)]),
        ("smin", _, &[a, b]) => ExtInst::SMin.of([signed(a, bits), signed(b, bits)]),
        ("smax", _, &[a, b]) => ExtInst::SMax.of([signed(a, bits), signed(b, bits)]),
        ("abs", _, &[a, _]) => ExtInst::SAbs.of([signed(a, bits)]),
        ("ctpop", 32 | 64, &[a]) => count_ones(a),
        ("ctlz", 32 | 64, &[a, _]) => leading_zeros(a),
        ("cttz", 32 | 64, &[a, _]) => trailing_zeros(a),
        ("bitreverse", 32 | 64, &[a]) => reverse_bits(a),
        ("umulhi", 64, &[a, b]) => multiply_high(a, b),
        _ => return None,
    };
    Some(wrap(result, bits))
}

fn count_ones(word: SsaValue<'_>) -> SsaValue<'_> {
    if word.asm.flavour == Flavour::Kernel {
        return opencl(OpenCl::popcount, [word]);
    }
    if word.ty == U32 {
        return word.unary(Op::BitCount, U32);
    }
    let [low, high] = word.halves().map(count_ones);
    low + high
}

/// The count is 32 bits wide, whatever `word` is.
pub(super) fn leading_zeros(word: SsaValue<'_>) -> SsaValue<'_> {
    if word.asm.flavour == Flavour::Kernel {
        return opencl(OpenCl::clz, [word]).resize(U32);
    }
    if word.ty == U32 {
        // `FindUMsb` gives -1 if no bit is set.
        return word.constant(31) - glsl(Glsl::FindUMsb, [word]);
    }
    let [low, high] = word.halves();
    high.equals(0).select(leading_zeros(low) + 32, leading_zeros(high))
}

fn trailing_zeros(word: SsaValue<'_>) -> SsaValue<'_> {
    if word.asm.flavour == Flavour::Kernel {
        return opencl(OpenCl::ctz, [word]);
    }
    if word.ty == U32 {
        return ExtInst::UMin.of([glsl(Glsl::FindILsb, [word]), word.constant(32)]);
    }
    let [low, high] = word.halves();
    low.equals(0).select(trailing_zeros(high) + 32, trailing_zeros(low))
}

fn reverse_bits(word: SsaValue<'_>) -> SsaValue<'_> {
    if word.asm.flavour == Flavour::Kernel {
        // Swaps adjacent groups of 1, 2, 4 and more bits.
        return (0..word.ty.bits().ilog2()).map(|step| 1u64 << step).fold(word, |word, width| {
            let low_groups = u64::MAX / ((1 << width) + 1);
            (word & low_groups) << width | word >> width & low_groups
        });
    }
    if word.ty == U32 {
        return word.unary(Op::BitReverse, U32);
    }
    let [low, high] = word.halves().map(|half| reverse_bits(half).resize(U64));
    low << 32 | high
}

/// The upper half of an unsigned product.
pub(super) fn multiply_high<'a>(a: SsaValue<'a>, b: SsaValue<'a>) -> SsaValue<'a> {
    if a.asm.flavour == Flavour::Kernel {
        return opencl(OpenCl::u_mul_hi, [a, b]);
    }
    if a.ty == U32 {
        return (a.resize(U64) * b.resize(U64)).halves()[1];
    }
    let [[a_low, a_high], [b_low, b_high]] =
        [a, b].map(|x| x.halves().map(|half| half.resize(U64)));
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let second = a_low * b_high + (first & U32.mask());
    a_high * b_high + (first >> 32) + (second >> 32)
}
