//! Carry-less products, CRC-32, AES, SHA-1, SHA-2 and SHA-3.

use crate::ir::expr::Expr;
use crate::ir::intrinsic::lane_type;
use crate::llvm::IntPredicate::Ne;
use crate::llvm::Type;
use crate::passes::import::host::lanes;

pub(super) fn translate<'m>(name: &str, arguments: &[Expr<'m>], ty: Type<'m>) -> Option<Expr<'m>> {
    let zip = |a, b, operation: &dyn Fn(Expr<'m>, Expr<'m>) -> _| lanes::zip([a, b], ty, operation);
    Some(match (name, arguments) {
        ("pmul" | "pmull", &[a, b]) => zip(a, b, &|a, b| {
            let a = a.resize(lane_type(ty).bits());
            (0..8).fold(a.constant(0u8), |sum, bit| sum ^ times_bit(a << bit, b >> bit))
        }),
        ("pmull64", &[a, b]) => {
            let step = |bit: Expr<'m>, [sum]: [Expr<'m>; 1]| {
                [sum ^ times_bit(a.at(bit).resize(128) << bit.resize(128), b.at(bit) >> bit)]
            };
            let [product] = a.constant(64u8).repeat([a.with(a.module().int(128).zero())], step);
            product.reinterpret(ty)
        }
        (_, &[crc, data]) if name.starts_with("crc32") => crc32(name, crc, data)?,
        ("eor3s" | "eor3u", &[a, b, c]) => zip(zip(a, b, &|a, b| a ^ b), c, &|a, b| a ^ b),
        ("bcaxs" | "bcaxu", &[a, b, c]) => zip(a, zip(b, c, &|b, c| b & !c), &|a, b| a ^ b),
        ("rax1", &[a, b]) => zip(a, b, &|a, b| a ^ rotate_left(b, 1)),
        ("xar", &[a, b, count]) => zip(a, b, &|a, b| (a ^ b).intrinsic("fshr", &[a ^ b, count])),
        _ if name.starts_with("aes") || name.starts_with("sha") => {
            let words: Vec<_> = arguments.iter().copied().map(lanes::of).collect();
            let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
            let result = aes(name, &words).or_else(|| sha1(name, &words));
            lanes::join(ty, result.or_else(|| sha2(name, &words))?)
        }
        _ => return None,
    })
}

/// `x` if the lowest of `bits` is set, and otherwise zero.
fn times_bit<'m>(x: Expr<'m>, bits: Expr<'m>) -> Expr<'m> {
    (bits & 1).compare(Ne, 0).select(x, 0)
}

fn rotate_left(x: Expr<'_>, count: u32) -> Expr<'_> {
    x.intrinsic("fshl", &[x, x.constant(count)])
}

/// The `entry` at the byte `index`, from a constant table of this `name`.
fn look_up<'m, const BYTES: usize>(
    name: &str,
    entry: impl Fn(u8) -> [u8; BYTES],
    index: Expr<'m>,
) -> Expr<'m> {
    let (module, builder, name) = (index.module(), index.builder(), format!("aarch64.{name}"));
    let table = module.global(&name).unwrap_or_else(|| {
        let bytes: Vec<_> = (0..=u8::MAX).flat_map(entry).collect();
        let table = module.add_constant(module.int(8).array(0).zero(), &bytes);
        table.set_name(&name);
        table.set_alignment(BYTES as u32);
        table
    });
    let ty = module.int(8 * BYTES as u32);
    let address = builder.element(ty, table, index.resize(64).value);
    index.with(builder.load(ty, address, BYTES as u32))
}

/// The name says whether the polynomial is Castagnoli's, and how many bytes of `data` count.
fn crc32<'m>(name: &str, crc: Expr<'m>, data: Expr<'m>) -> Option<Expr<'m>> {
    let (name, size) = name.split_at(name.len() - 1);
    let bytes = 1 << ["b", "h", "w", "x"].iter().position(|&it| it == size)?;
    let polynomial: u32 = if name == "crc32c" { 0x82f6_3b78 } else { 0xedb8_8320 };
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * polynomial);
    let entry = |byte| (0..8).fold(u32::from(byte), step).to_le_bytes();
    Some((0..bytes).fold(crc, |crc, byte: u32| {
        (crc >> 8) ^ look_up(name, entry, crc.resize(8) ^ (data >> (8 * byte)).resize(8))
    }))
}

/// The reduction of x⁸ in AES's field.
const AES_POLYNOMIAL: u8 = 0x1b;

/// AES's S-box: an affine map of the inverse in its field, which is the 254th power.
fn substitute(byte: u8) -> u8 {
    let double = |x: u8| (x << 1) ^ ((x >> 7) * AES_POLYNOMIAL);
    let multiply = |a, b: u8| (0..8).rfold(0, |sum, bit| double(sum) ^ ((b >> bit & 1) * a));
    let squares = std::iter::successors(Some(byte), |&x| Some(multiply(x, x)));
    let inverse = squares.skip(1).take(7).fold(1, multiply);
    (0..5).fold(0x63, |sum, count| sum ^ inverse.rotate_left(count))
}

/// The state has its four columns one after another.
fn aes<'m>(name: &str, operands: &[&[Expr<'m>]]) -> Option<Vec<Expr<'m>>> {
    let double = |x: Expr<'m>| (x << 1) ^ times_bit(x.constant(AES_POLYNOMIAL), x >> 7);
    let below = |state: &[Expr<'m>], at: usize, rows: usize| state[at / 4 * 4 + (at + rows) % 4];
    let mix = |state: &[Expr<'m>]| -> Vec<_> {
        let byte = |at| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|rows| below(state, at, rows));
            double(a ^ b) ^ b ^ c ^ d
        };
        (0..16).map(byte).collect()
    };
    Some(match (name, operands) {
        ("aese" | "aesd", [state, key]) => {
            let inverse = |byte| (0..=u8::MAX).find(|&it| substitute(it) == byte).unwrap_or(0);
            let entry = |byte| [if name == "aese" { substitute(byte) } else { inverse(byte) }];
            // Each row turns by its number of columns, to the left or to the right.
            let turn = if name == "aese" { 4 } else { 12 };
            let sources = (0..16).map(|at| (at + at % 4 * turn) % 16);
            sources.map(|at| look_up(name, entry, state[at] ^ key[at])).collect()
        }
        ("aesmc", [state]) => mix(state),
        // The inverse is the same mix, after a product with 4x² + 5.
        ("aesimc", [state]) => {
            let byte = |at| state[at] ^ double(double(state[at] ^ below(state, at, 2)));
            mix(&(0..16).map(byte).collect::<Vec<_>>())
        }
        _ => return None,
    })
}

fn choose<'m>(x: Expr<'m>, y: Expr<'m>, z: Expr<'m>) -> Expr<'m> {
    ((y ^ z) & x) ^ z
}

fn majority<'m>(x: Expr<'m>, y: Expr<'m>, z: Expr<'m>) -> Expr<'m> {
    (x & y) | ((x | y) & z)
}

fn sha1<'m>(name: &str, operands: &[&[Expr<'m>]]) -> Option<Vec<Expr<'m>>> {
    Some(match (name, operands) {
        ("sha1c" | "sha1m" | "sha1p", &[&[a, b, c, d], &[e], words]) => {
            let round = |[a, b, c, d, e]: [Expr<'m>; 5], &word: &Expr<'m>| {
                let mixed = match name {
                    "sha1c" => choose(b, c, d),
                    "sha1m" => majority(b, c, d),
                    _ => b ^ c ^ d,
                };
                [rotate_left(a, 5) + mixed + e + word, a, rotate_left(b, 30), c, d]
            };
            words.iter().fold([a, b, c, d, e], round)[..4].to_vec()
        }
        ("sha1h", &[&[a]]) => vec![rotate_left(a, 30)],
        ("sha1su0", [w0, w4, w8]) => {
            let w2 = [w0[2], w0[3], w4[0], w4[1]];
            (0..4).map(|i| w0[i] ^ w2[i] ^ w8[i]).collect()
        }
        ("sha1su1", [partial, w12]) => {
            let mut new: Vec<_> = (0..3).map(|i| rotate_left(partial[i] ^ w12[i + 1], 1)).collect();
            new.push(rotate_left(partial[3] ^ new[0], 1));
            new
        }
        _ => return None,
    })
}

/// Σ₀ or Σ₁ of FIPS 180-4, for the width of `x`.
fn big_sigma(index: usize, x: Expr<'_>) -> Expr<'_> {
    let counts =
        if x.bits() == 32 { [[2, 13, 22], [6, 11, 25]] } else { [[28, 34, 39], [14, 18, 41]] };
    let [a, b, c] = counts[index].map(|count| rotate_left(x, x.bits() - count));
    a ^ b ^ c
}

/// σ₀ or σ₁ of FIPS 180-4, for the width of `x`.
fn small_sigma(index: usize, x: Expr<'_>) -> Expr<'_> {
    let counts = if x.bits() == 32 { [[7, 18, 3], [17, 19, 10]] } else { [[1, 8, 7], [19, 61, 6]] };
    let [a, b, shift] = counts[index];
    rotate_left(x, x.bits() - a) ^ rotate_left(x, x.bits() - b) ^ (x >> shift)
}

/// `a` to `h` are the working variables, and `wN` the words of the schedule from the `N`th.
fn sha2<'m>(name: &str, operands: &[&[Expr<'m>]]) -> Option<Vec<Expr<'m>>> {
    let t1 = |[e, f, g]: [Expr<'m>; 3], rest| big_sigma(1, e) + choose(e, f, g) + rest;
    let t2 = |[a, b, c]: [Expr<'m>; 3]| big_sigma(0, a) + majority(a, b, c);
    Some(match (name, operands) {
        ("sha256h", &[&[a, b, c, d], &[e, f, g, h], words])
        | ("sha256h2", &[&[e, f, g, h], &[a, b, c, d], words]) => {
            let round = |[a, b, c, d, e, f, g, h]: [Expr<'m>; 8], &word: &Expr<'m>| {
                let t1 = t1([e, f, g], h + word);
                [t1 + t2([a, b, c]), a, b, c, d + t1, e, f, g]
            };
            let state = words.iter().fold([a, b, c, d, e, f, g, h], round);
            if name == "sha256h" { state[..4].to_vec() } else { state[4..].to_vec() }
        }
        ("sha256su0" | "sha512su0", [w0, later]) => {
            let w1 = w0[1..].iter().chain(*later);
            w0.iter().zip(w1).map(|(&word, &next)| word + small_sigma(0, next)).collect()
        }
        ("sha256su1", [partial, w8, w12]) => {
            let (w9, mut w14) = ([w8[1], w8[2], w8[3], w12[0]], w12[2..].to_vec());
            (0..4).for_each(|i| w14.push(partial[i] + w9[i] + small_sigma(1, w14[i])));
            w14.split_off(2)
        }
        ("sha512su1", [partial, w14, w9]) => {
            (0..2).map(|i| partial[i] + w9[i] + small_sigma(1, w14[i])).collect()
        }
        ("sha512h", &[&[second, first], &[f, g], &[d, e]]) => {
            let first = t1([e, f, g], first);
            vec![t1([d + first, e, f], second), first]
        }
        ("sha512h2", &[&[second, first], &[c, _], &[a, b]]) => {
            let first = first + t2([a, b, c]);
            vec![second + t2([first, a, b]), first]
        }
        _ => return None,
    })
}
