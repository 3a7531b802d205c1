//! Kernels of many short chains of arithmetic, which find the faults of drivers' peephole optimisers.
//!
//! Each chain has operands and an output of its own. So nothing else uses the parts of a value that the chain drops,
//! and a failure's column names the chain.

use fastrand::Rng;

/// How many chains a kernel has.
const CHAINS: usize = 48;

const INTEGERS: [&str; 8] = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64"];
const WIDE_INTEGERS: [&str; 2] = ["u128", "i128"];
const FLOATS: [&str; 2] = ["f32", "f64"];

/// `$x` is the value so far, and `$y` another operand of its type.
const ON_INTEGERS: [&str; 36] = [
    "$x.wrapping_add($y)",
    "$x.wrapping_sub($y)",
    "$y.wrapping_sub($x)",
    "$x.wrapping_mul($y)",
    "$x.wrapping_mul(3)",
    "$x.wrapping_div($y | 1)",
    "$x.wrapping_rem($y | 1)",
    "$x.wrapping_rem_euclid($y | 1)",
    "$x / 7",
    "$x % 10",
    "$x.wrapping_neg()",
    "!$x",
    "$x & $y",
    "$x ^ $y",
    "$x | $y",
    "$x & 15",
    "$x.wrapping_shl($y as u32)",
    "$x.wrapping_shr($y as u32)",
    "$x >> 3",
    "$x << 5",
    "$x.rotate_left($y as u32)",
    "$x.swap_bytes()",
    "$x.reverse_bits()",
    "$x.count_ones()",
    "$x.leading_zeros()",
    "$x.trailing_zeros()",
    "$x.min($y)",
    "$x.max($y)",
    "$x.saturating_add($y)",
    "$x.saturating_sub($y)",
    "$x.saturating_mul($y)",
    "$x.abs_diff($y)",
    "$x.midpoint($y)",
    "$x.lt(&$y)",
    "$x.overflowing_add($y).1",
    "$x.overflowing_mul($y).1",
];
const ON_SIGNED: [&str; 2] = ["$x.wrapping_abs()", "$x.signum()"];

/// None makes a NaN of finite operands. Adding zero settles the sign of a tie between zeros.
const ON_FLOATS: [&str; 15] = [
    "$x + $y",
    "$x - $y",
    "$x * 0.37",
    "$x / 255.0",
    "-$x",
    "$x.abs().sqrt()",
    "$x.floor()",
    "$x.round()",
    "$x.fract()",
    "$x.min($y) + 0.0",
    "$x.clamp(0.0, 1.0)",
    "$x.mul_add(0.5, $y)",
    "u8::from($x < $y)",
    "if $x < $y { 1.0 } else { 0.0 }",
    "$x.to_bits()",
];

/// What an optimiser has rules for, once it has cut them to a type.
const CONSTANTS: [u64; 12] = [0, 1, 2, 7, 31, 255, 1 << 15, 1 << 31, 1 << 32, 1 << 63, !0 >> 1, !0];

/// The body of a module that defines `CASE`.
pub(crate) fn generate(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let chains: String = (0..CHAINS)
        .map(|at| {
            format!("            output.set([id, {at}], {}.digest());\n", chain(&mut rng, at))
        })
        .collect();
    format!(
        "const ITEMS: usize = 256;
const CASE: Case = Case {{
    items: ITEMS, output: [ITEMS, {CHAINS}],
    launch: |h, input, output, Choice {{ victim, far }}| {{
        let special = Specialised::<[u64; _]>::new({CONSTANTS:?});
        h.parallel_for(ITEMS, move |id| {{
            never_read(input, far);
{chains}        }})
    }},
    aspects: &[Aspect::Fp64],
}};
"
    )
}

/// One to three operations, with casts before, between and after them.
fn chain(rng: &mut Rng, at: usize) -> String {
    let loaded = |word: usize, ty| format!("(input[id ^ {at}][{word}] as i64 as {ty})");
    let mut ty = any_type(rng);
    let mut value = loaded(0, ty);
    for step in 1..=rng.usize(1..=3) {
        if rng.bool() {
            ty = any_type(rng);
            value = format!("({value} as {ty})");
        }
        let other = match rng.u32(..3) {
            0 => format!("(special.get()[{}] as i64 as {ty})", rng.usize(..CONSTANTS.len())),
            _ => loaded(step, ty),
        };
        let operations = match ty.as_bytes()[0] {
            b'f' => ON_FLOATS.to_vec(),
            b'i' => [&ON_INTEGERS[..], &ON_SIGNED].concat(),
            _ => ON_INTEGERS.to_vec(),
        };
        let operation = operations[rng.usize(..operations.len())];
        value = format!("(({}) as {ty})", operation.replace("$y", &other).replace("$x", &value));
    }
    (0..rng.usize(..=2)).fold(value, |value, _| format!("({value} as {})", any_type(rng)))
}

fn any_type(rng: &mut Rng) -> &'static str {
    let types = match rng.u32(..24) {
        0 => &WIDE_INTEGERS[..],
        1..=6 => &FLOATS,
        _ => &INTEGERS,
    };
    types[rng.usize(..types.len())]
}
