//! NEON's intrinsics give in a kernel what the processor's own instructions give.

use std::arch::aarch64::*;
use std::arch::is_aarch64_feature_detected;
use std::fmt::Debug;
use std::mem::transmute_copy;

use sycl_tests::expect::host_comparison;
use sycl_tests::prelude::*;
use sycl_tests::skip;

/// The low bits of a register, as an operand of any type.
fn operand<T>(register: u128) -> T {
    const { assert!(size_of::<T>() <= 16) };
    // SAFETY: it is no larger, and every operand is a number or a vector of them.
    unsafe { transmute_copy(&register) }
}

/// A result of any type, in the low bits of a register.
fn register<T>(result: T) -> u128 {
    const { assert!(size_of::<T>() <= 16) };
    let mut register = 0;
    // SAFETY: it is no larger, and has no padding.
    unsafe { (&raw mut register).cast::<T>().write(result) };
    register
}

/// The results of these intrinsics, in order. Each takes some registers, and perhaps a constant.
macro_rules! results {
    ($($name:ident $(<$constant:literal>)? ($($register:ident),*))*) => {
        // SAFETY: they access no memory, and a test of an extension first detects it.
        unsafe { [$(register($name$(::<$constant>)?($(operand($register)),*))),*] }
    };
}

/// Three registers, whose lanes of `bits` bits come from `lane`.
fn registers(bits: u32, lane: impl Fn(&mut fastrand::Rng) -> u64) -> Vec<[u128; 3]> {
    let mut rng = fastrand::Rng::with_seed(bits.into());
    let mut fill = |_| {
        let lanes = (0..128 / bits).map(|_| lane(&mut rng) & u64::MAX >> (64 - bits));
        lanes.fold(0, |register, lane| register << bits | u128::from(lane))
    };
    (0..1000).map(|_| std::array::from_fn(&mut fill)).collect()
}

/// Lanes of each width, many of them near a limit, a power of two or a count that shifts everything out.
fn integers() -> impl Iterator<Item = [u128; 3]> {
    [8, 16, 32, 64].into_iter().flat_map(|bits| {
        registers(bits, |rng| {
            let bases = [0, 1 << (bits - 1), 1 << rng.u32(..bits), rng.u64(..=u64::from(bits))];
            let near = rng.choice(bases).unwrap().wrapping_add_signed(rng.i64(-1..=1));
            let any = rng.u64(..);
            rng.choice([near, near.wrapping_neg(), any]).unwrap()
        })
    })
}

/// Zeros, both kinds of NaN, ties, and the limits of integers. A device may flush subnormals.
fn floats(bits: u32) -> Vec<[u128; 3]> {
    registers(bits, |rng| {
        let power = f64::from(rng.choice([15, 23, 31, 32, 52, 63, 64]).unwrap()).exp2();
        let (tie, any) = (f64::from(rng.u8(..8)) / 2.0, rng.f64() * f64::from(rng.u8(..40)).exp2());
        let values = [0.0, 0.0, f64::INFINITY, f64::NAN, power, tie, tie, any, any];
        let x = rng.choice(values).unwrap() * if rng.bool() { 1.0 } else { -1.0 };
        let raw = if bits == 32 { (x as f32).to_bits().into() } else { x.to_bits() };
        match x.abs() {
            f64::INFINITY => raw + rng.u64(..2),
            1.0.. => raw + rng.u64(..3) - 1,
            _ => raw,
        }
    })
}

#[test]
fn sums_and_differences() {
    agrees_with_host(integers(), |[a, b, _]| {
        results! {
            vabdq_s8(a, b) vabdq_u16(a, b) vabd_s32(a, b) vabsd_s64(a) vclsq_s8(a) vcls_s32(a)
            vhaddq_s16(a, b) vhaddq_u32(a, b) vrhadd_s8(a, b) vrhaddq_u16(a, b) vhsub_s32(a, b)
            vhsub_u8(a, b) vpadd_s8(a, b) vpaddq_u32(a, b) vpaddlq_s8(a) vpaddlq_u32(a)
            vpadalq_u16(a, b) vaddlvq_s8(a) vaddlvq_u16(a) vaddlv_s32(a) vaddlvq_u32(a) vaddvq_u8(a)
            vpmaxq_u8(a, b) vpmin_s16(a, b) vpmaxq_s32(a, b) vpmin_u32(a, b) vmaxvq_s16(a)
            vminvq_u32(a) vraddhn_s16(a, b) vraddhn_u64(a, b) vrsubhn_s32(a, b)
        }
    });
}

#[test]
fn saturation() {
    agrees_with_host(integers(), |[a, b, c]| {
        results! {
            vqaddq_s8(a, b) vqsubq_u16(a, b) vqadds_s32(a, b) vqaddd_u64(a, b) vqsubs_u32(a, b)
            vqsubd_s64(a, b) vuqadd_s8(a, b) vuqaddq_s64(a, b) vsqaddq_u16(a, b) vsqaddd_u64(a, b)
            vqabs_s8(a) vqabsd_s64(a) vqnegq_s16(a) vqneg_s64(a) vqmovn_s16(a) vqmovn_u32(a)
            vqmovn_s64(a) vqmovun_s16(a) vqmovun_s64(a) vqmovnd_s64(a) vqmovnd_u64(a)
            vqdmulhq_s16(a, b) vqdmulh_s32(a, b) vqrdmulhq_s16(a, b) vqrdmulhq_s32(a, b)
            vqdmull_s16(a, b) vqdmull_s32(a, b) vqdmulls_s32(a, b) vqdmlal_s16(a, b, c)
        }
    });
}

#[test]
fn shifts() {
    agrees_with_host(integers(), |[a, b, _]| {
        results! {
            vshl_s8(a, b) vshlq_u16(a, b) vshlq_s32(a, b) vshlq_u64(a, b) vshl_s64(a, b)
            vrshl_u8(a, b) vrshlq_s16(a, b) vrshlq_u32(a, b) vrshlq_s64(a, b) vrshld_u64(a, b)
            vqshl_s8(a, b) vqshl_u16(a, b) vqshlq_s32(a, b) vqshlq_u64(a, b) vqshld_s64(a, b)
            vqrshl_u8(a, b) vqrshl_s16(a, b) vqrshls_u32(a, b) vqrshlq_s64(a, b)
            vrshrq_n_s16<16>(a) vrshrq_n_u64<64>(a) vrsraq_n_u32<3>(a, b) vqshlq_n_s16<5>(a)
            vqshlu_n_s8<0>(a) vqshluq_n_s32<9>(a) vqshluq_n_s64<63>(a) vrshrn_n_s16<8>(a)
            vrshrn_n_u64<1>(a) vqshrn_n_s16<3>(a) vqshrn_n_u64<20>(a) vqshrnd_n_s64<32>(a)
            vqrshrn_n_s32<16>(a) vqrshrn_n_u16<1>(a) vqshrun_n_s32<7>(a) vqrshrun_n_s16<5>(a)
            vqrshrun_n_s64<32>(a) vsli_n_u8<0>(a, b) vsliq_n_u32<7>(a, b) vsli_n_s64<63>(a, b)
            vsriq_n_u16<16>(a, b) vsriq_n_u32<25>(a, b)
        }
    });
}

#[test]
fn tables_and_polynomials() {
    agrees_with_host(integers(), |[a, b, c]| {
        let indices = c & u128::from_le_bytes([0x47; 16]) | c & 0xff38;
        let [w, x, y, z] = [a, b, !a, a ^ b].map(operand);
        // SAFETY: they access no memory.
        let several = unsafe {
            [
                register(vqtbl2q_u8(uint8x16x2_t(w, x), operand(c))),
                register(vqtbl4_u8(uint8x16x4_t(w, x, y, z), operand(indices))),
                register(vqtbx3q_u8(z, uint8x16x3_t(w, x, y), operand(indices))),
            ]
        };
        let one = results! {
            vqtbl1q_u8(a, c) vtbl1_u8(a, c) vqtbx1_u8(a, b, indices) vmul_p8(a, b) vmull_p8(a, b)
        };
        (several, one)
    });
}

#[test]
fn loads_and_stores_of_structures() {
    agrees_with_host(integers().step_by(100), |[a, b, c]| {
        let (source, mut target) = ([a, b, c, !a, !b], [0u128; 16]);
        let (from, to) = (source.as_ptr().cast::<u8>(), target.as_mut_ptr());
        // SAFETY: each access is within its array.
        unsafe {
            let pixels = vld3q_u8(from.add(1));
            vst1q_u8_x3(to.cast(), pixels);
            vst3q_u8(to.add(3).cast(), uint8x16x3_t(pixels.2, pixels.1, pixels.0));
            vst4_u16(to.add(6).cast(), vld1_u16_x4(from.cast()));
            vst1q_u64_x2(to.add(8).cast(), vld2q_u64(from.cast()));
            let fields = vld3_lane_u32::<1>(from.add(16).cast(), vld3_dup_u32(from.cast()));
            vst3_u32(to.add(10).cast(), fields);
            vst2q_lane_u16::<5>(to.add(12).cast(), vld2q_u16(from.cast()));
            vst2q_f32(to.add(13).cast(), vld1q_f32_x2(from.cast()));
        }
        target
    });
}

/// The sign and the payload of a NaN are the device's choice.
macro_rules! without_payloads {
    ($float:ident, $results:expr) => {
        $results.map(|result| {
            let lanes: [$float; 16 / size_of::<$float>()] = operand(result);
            lanes.map(|x| (!x.is_nan()).then_some(x.to_bits()))
        })
    };
}

#[test]
fn singles() {
    agrees_with_host(floats(32), |[a, b, c]| {
        let floats = results! {
            vmaxq_f32(a, b) vmin_f32(a, b) vmaxnmq_f32(a, b) vminnmq_f32(a, b) vpmaxq_f32(a, b)
            vpmin_f32(a, b) vpmaxnmq_f32(a, b) vpminnm_f32(a, b) vpmaxs_f32(a) vmaxvq_f32(a)
            vminvq_f32(a) vmaxnmvq_f32(a) vminnmvq_f32(a) vaddvq_f32(a) vaddv_f32(a)
            vpaddq_f32(a, b) vpadd_f32(a, b) vabdq_f32(a, b) vabds_f32(a, b) vfmaq_f32(a, b, c)
            vrndnq_f32(a) vrndaq_f32(a) vrndiq_f32(a) vrndxq_f32(a) vcvtq_n_f32_s32<7>(a)
            vcvts_n_f32_u32<32>(a)
        };
        let integers = results! {
            vcageq_f32(a, b) vcalt_f32(a, b) vcagts_f32(a, b) vcvtq_s32_f32(a) vcvtaq_s32_f32(a)
            vcvtaq_u32_f32(a) vcvtnq_s32_f32(a) vcvtns_u32_f32(a) vcvtmq_s32_f32(a) vcvtm_u32_f32(a)
            vcvtpq_s32_f32(a) vcvtpq_u32_f32(a) vcvtq_n_s32_f32<3>(a) vcvts_n_u32_f32<32>(a)
        };
        (without_payloads!(f32, floats), integers)
    });
}

/// Rust allows either zero, and x86 chooses by operand order.
#[test]
fn minus_zero_is_the_lesser_zero() {
    agrees_with_host(super::pairs(&[0.0, -0.0, 1.0]), |(a, b): (f32, f32)| {
        [a.min(b), a.max(b), a.max(0.0), a.min(-0.0)].map(f32::to_bits)
    });
}

#[test]
fn doubles() {
    let test = host_comparison(floats(64), |[a, b, _]| {
        let floats = results! {
            vmaxq_f64(a, b) vmin_f64(a, b) vmaxnmq_f64(a, b) vminnm_f64(a, b) vpminq_f64(a, b)
            vpmaxnmq_f64(a, b) vmaxvq_f64(a) vminnmvq_f64(a) vaddvq_f64(a) vpaddq_f64(a, b)
            vabdq_f64(a, b) vcvtq_n_f64_u64<64>(a)
        };
        let integers = results! {
            vcagtq_f64(a, b) vcvtaq_s64_f64(a) vcvtnq_u64_f64(a) vcvtmd_s64_f64(a) vcvtp_u64_f64(a)
            vcvtq_n_s64_f64<11>(a)
        };
        let narrowed = results!(vcvtx_f32_f64(a) vcvtxd_f32_f64(a));
        (without_payloads!(f64, floats), integers, without_payloads!(f32, narrowed))
    });
    on_devices_with(&[Aspect::Fp64], test);
}

/// Tests `compute` if the processor has the `feature` that it needs. Every device has it.
macro_rules! with_feature {
    ($feature:tt, |$registers:pat_param| $compute:expr) => {{
        #[target_feature(enable = $feature)]
        #[allow(unused_unsafe, reason = "here its intrinsics are safe")]
        fn compute($registers: [u128; 3]) -> impl Element + PartialEq + Debug {
            $compute
        }
        match is_aarch64_feature_detected!($feature) {
            // SAFETY: it was detected.
            true => agrees_with_host(integers(), |registers| unsafe { compute(registers) }),
            false => skip::announce(concat!(
                "the intrinsics of `",
                $feature,
                "`, which this processor lacks"
            )),
        }
    }};
}

#[test]
fn extensions() {
    with_feature!("crc", |[a, b, _]| results! {
        __crc32b(a, b) __crc32h(a, b) __crc32w(a, b) __crc32d(a, b) __crc32cb(a, b) __crc32cd(a, b)
    });
    with_feature!("rdm", |[a, b, c]| results! {
        vqrdmlahq_s16(a, b, c) vqrdmlah_s32(a, b, c) vqrdmlshq_s32(a, b, c) vqrdmlshh_s16(a, b, c)
    });
    with_feature!("aes", |[a, b, _]| results! {
        vaeseq_u8(a, b) vaesdq_u8(a, b) vaesmcq_u8(a) vaesimcq_u8(a) vmull_p64(a, b)
    });
    with_feature!("sha2", |[a, b, c]| results! {
        vsha1cq_u32(a, b, c) vsha1mq_u32(a, b, c) vsha1pq_u32(a, b, c) vsha1h_u32(a)
        vsha1su0q_u32(a, b, c) vsha1su1q_u32(a, b) vsha256hq_u32(a, b, c) vsha256h2q_u32(a, b, c)
        vsha256su0q_u32(a, b) vsha256su1q_u32(a, b, c)
    });
    with_feature!("sha3", |[a, b, c]| results! {
        vsha512hq_u64(a, b, c) vsha512h2q_u64(a, b, c) vsha512su0q_u64(a, b) vsha512su1q_u64(a, b, c)
        veor3q_u8(a, b, c) veor3q_s64(a, b, c) vbcaxq_u32(a, b, c) vrax1q_u64(a, b)
        vxarq_u64<0>(a, b) vxarq_u64<41>(a, b)
    });
}
