//! Differential testing: runs IR before and after a pass on random inputs, and compares the
//! results.

use crate::llvm::{Context, Executable, Memory, Module};
use crate::testing;

/// The lane type of an operation's three operands.
#[derive(Clone, Copy)]
pub(crate) enum Lanes {
    Integers(u32),
    Floats(u32),
}

/// A `run` that loads `%a`, `%b` and `%c`, does `body`, and stores `%r` among other bytes. `T` in the
/// body and in `result` stands for `operand`.
pub(crate) fn operation(operand: &str, body: &str, result: &str) -> String {
    let text = format!(
        "define void @run(ptr %memory) {{
           %pb = getelementptr i8, ptr %memory, i64 64
           %pc = getelementptr i8, ptr %memory, i64 128
           %pr = getelementptr i8, ptr %memory, i64 192
           %a = load T, ptr %memory, align 64
           %b = load T, ptr %pb, align 64
           %c = load T, ptr %pc, align 64
           {body}
           store {result} %r, ptr %pr, align 64
           ret void
         }}"
    );
    text.replace('T', operand)
}

/// Checks that `run` in `ir` does the same after `pass`.
pub(crate) fn assert_unchanged(ir: &str, lanes: Lanes, pass: impl FnOnce(&mut Module)) {
    let mut module = testing::parse(ir);
    let before = Executable::new(module.clone());
    pass(&mut module);
    let text = module.to_string();
    let after = Executable::new(with_builtins(&text));
    let mut random = Random(1);
    let mut input = Memory(std::array::from_fn(|_| random.below(256) as u8));
    for _ in 0..500 {
        random.fill(&mut input.0[..192], lanes);
        let (expected, got) = (before.run(input).0, after.run(input).0);
        if expected != got {
            let at =
                expected.iter().zip(got).take_while(|&(&expected, got)| expected == got).count();
            let window = at / 16 * 16..at / 16 * 16 + 16;
            let operands = [0, 64, 128].map(|start| &input.0[start..start + 16]);
            let (expected, got) = (&expected[window.clone()], &got[window]);
            panic!("{ir}\n{text}\nbyte {at}: {got:02x?}, not {expected:02x?}, for {operands:02x?}");
        }
    }
}

/// Parses `ir` and defines the builtins that a target would lower.
fn with_builtins(ir: &str) -> Module {
    let own = ir.lines().filter(|line| !line.starts_with("declare i64 @sycl.umulhi"));
    let builtins = "
        define i64 @sycl.umulhi.i64(i64 %a, i64 %b) {
          %x = zext i64 %a to i128
          %y = zext i64 %b to i128
          %product = mul i128 %x, %y
          %high = lshr i128 %product, 64
          %r = trunc i128 %high to i64
          ret i64 %r
        }";
    let text = own.chain([builtins]).collect::<Vec<_>>().join("\n");
    Module::parse(&Context::new(), text.as_bytes()).unwrap()
}

/// A seeded generator that is biased towards edge cases.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn below(&mut self, end: u32) -> u32 {
        (self.next() >> 32) as u32 % end
    }

    fn integer(&mut self, bits: u32) -> u128 {
        let any = u128::from(self.next()) << 64 | u128::from(self.next());
        let (bit, other) = (1u128 << self.below(bits), 1u128 << self.below(bits));
        let values = [0, 1, 1 << (bits - 1), bit, bit | other | 1, any, any & (bit - 1)];
        let value = values[self.below(7) as usize];
        (if self.below(3) == 0 { !value } else { value }) & u128::MAX >> (128 - bits)
    }

    fn float(&mut self, bits: u32) -> u128 {
        let power = f64::from(self.below(134)).exp2();
        let (half, any) = (f64::from(self.below(9)) / 2.0, self.next() as f64 / power);
        let values = [0.0, f64::INFINITY, f64::NAN, power, power - 0.5, half, any, 1e-40, 1e-310];
        let value = values[self.below(9) as usize] * if self.below(2) == 0 { 1.0 } else { -1.0 };
        let raw = if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() };
        let has_neighbours = value.is_finite() && (1e-30..1e38).contains(&value.abs());
        (if has_neighbours { raw + u64::from(self.below(3)) - 1 } else { raw }).into()
    }

    fn fill(&mut self, operands: &mut [u8], lanes: Lanes) {
        let (Lanes::Integers(bits) | Lanes::Floats(bits)) = lanes;
        let (size, bits) = (bits.div_ceil(8).next_power_of_two().min(16), bits.min(128));
        for lane in
            operands.chunks_mut(64).flat_map(|operand| operand[..32].chunks_mut(size as usize))
        {
            let value = match lanes {
                Lanes::Integers(_) => self.integer(bits),
                Lanes::Floats(_) => self.float(bits),
            };
            lane.copy_from_slice(&value.to_le_bytes()[..lane.len()]);
        }
    }
}
