use alloc::vec::Vec;

use super::*;
use crate::table::ParameterBits;

fn known(parameter: u32, mask: u64, value: u64) -> KnownBits {
    KnownBits { bits: ParameterBits { parameter, mask }, value }
}

#[test]
fn every_division_gives_the_hosts_quotient_and_remainder() {
    let near_powers =
        (0..64).flat_map(|bit| [-1, 0, 1].map(|d| (1u64 << bit).wrapping_add_signed(d)));
    let scattered = (1..40u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> n);
    let positive = near_powers.chain(scattered).chain(3..30).chain([641, 1000, 1_000_000_007]);
    let divisors: Vec<_> = positive.flat_map(|it| [it, it.wrapping_neg()]).collect();
    for ty in ["u32", "s32", "u64", "s64"].map(|name| Type::named(name).unwrap()) {
        for divisor in divisors.iter().map(|it| it & ty.mask()).filter(|&it| it != 0) {
            let [code, b] =
                [false, true].map(|it| division::by_constant(ty, "r", "x", divisor, it));
            let code = code.unwrap() + " mov.b64 quotient, r; " + &b.unwrap();
            let steps: Vec<_> = code.split_inclusive(';').filter_map(Statement::parse).collect();
            // An inexact factor shows first around the largest multiples of the divisor.
            let (b, largest) =
                (ty.number(divisor), i128::from(ty.mask() >> u32::from(ty.is_signed)));
            let edges = [0, b, largest, largest / b * b, -largest / b * b];
            for x in edges.into_iter().flat_map(|it| [it - 1, it, it + 1]).map(|it| it as u64) {
                let mut registers = Registers::new(&[]);
                registers.set("x", Bits::exactly(x));
                for step in &steps {
                    let (name, bits) = registers.results(step)[0];
                    registers.set(name, bits);
                }
                let expected = [ty.number(x) / b, ty.number(x) % b];
                assert_eq!(
                    ["quotient", "r"].map(|name| registers.read(name).get(ty)),
                    expected.map(|it| Some(it as u64 & ty.mask())),
                    "x = {x:#x}: {code}"
                );
            }
        }
    }
}

#[test]
fn only_the_known_bits_of_a_parameter_become_constants() {
    let ptx = "ld.param.b64 %rd1, [k_param_1];\nld.param.b64 %rd2, [k_param_2];\n\
               ld.param.s32 %rd3, [k_param_2+4];\nld.param.b32 %r1, [k_param_2];\n\
               ld.param.b64 %rd4, [k_param_12];\nand.b64 %rd5, %rd4, 255;\nand.b64 %rd6, %rd4, 256;\n";
    let known =
        [known(1, u64::MAX, 7), known(2, u64::MAX << 32, 0xffff_fffe << 32), known(12, 255, 1)];
    let folded = fold(ptx, &known);
    let expected = [
        "mov.b64 %rd1, 0x7;",
        "ld.param.b64 %rd2, [k_param_2]; { .reg .b32 low, high; mov.b64 {low, high}, %rd2; \
         mov.b64 %rd2, {low, 0xfffffffe}; }",
        "mov.b64 %rd3, 0xfffffffffffffffe;",
        "ld.param.b32 %r1, [k_param_2];",
        "ld.param.b64 %rd4, [k_param_12];",
        "mov.b64 %rd5, 0x1;",
        "and.b64 %rd6, %rd4, 256;",
    ];
    assert_eq!(Vec::from_iter(folded.lines()), expected);
    assert_eq!(fold(ptx, &[]), ptx);
}

#[test]
fn a_divisor_is_known_only_if_nothing_else_can_write_it() {
    let is_reduced = |other: &str| {
        let ptx = format!(
            "rem.u32 %r9, %r8, %r2;\nld.param.b64 %rd1, [k_param_1];\n\
             {{ .reg .b32 tmp; mov.b64 {{tmp, %r1}}, %rd1; }}\nadd.s32 %r2, %r1, -1;\n{other}\n"
        );
        fold(&ptx, &[known(1, u64::MAX << 32, 9 << 32)]).starts_with("and.b32 %r9, %r8, 0x7;")
    };
    assert!(is_reduced("st.global.b32 [%rd1], %r2;") && is_reduced("add.s32 %r21, %r2, %r1;"));
    for other in [
        "add.s32 %r2, %r2, 1;",
        "@%p1 mov.b32 %r1, 5;",
        "ld.global.v2.b32 {%r7, %r2}, [%rd1];",
        "shfl.sync.up.b32 %r2|%p1, %r8, 1, 0, -1;",
        "wmma.mma.sync\n\t{%r7, %r2},\n\t{%r8};",
        "// since sm_80: redux.sync.add.u32 %r2, %r8, -1;",
    ] {
        assert!(!is_reduced(other), "{other}");
    }
}
