//! Runs a small shader when a device is opened, to find out what Vulkan neither specifies nor reports:
//! whether `Fma` is fused, whether arithmetic is as written, how items map to sub-groups, and whether atomics work on mapped memory.
//!
//! If it ran later, it could have to wait behind the program's own kernels.

mod shader;

use std::ops::Div;
use std::sync::Arc;

use sycl_hal::abi::features::DeviceFeatures;
use sycl_hal::{Allocation, Error, Result, Stream};

use crate::device::{Context, QueueIndex};
use crate::memory::{Buffer, Placement};
use crate::spirv_builder;
use crate::stream::VulkanStream;

/// Within every device's limits, and with rows that are no multiple of any sub-group size.
const GROUP_SIZE: [u32; 3] = [5, 3, 7];
const ITEMS: usize = (GROUP_SIZE[0] * GROUP_SIZE[1] * GROUP_SIZE[2]) as usize;

/// Operands of `Fma`. (1 + ε)² - (1 + 2ε) is ε², or zero if the product is rounded.
const SINGLES: [f32; 3] = [1.0 + f32::EPSILON, 1.0 + f32::EPSILON, -1.0 - 2.0 * f32::EPSILON];
const DOUBLES: [f64; 3] = [1.0 + f64::EPSILON, 1.0 + f64::EPSILON, -1.0 - 2.0 * f64::EPSILON];

/// Each operand is tried both as loaded and as a constant, since a driver that otherwise fuses may
/// round a product that it folds. lavapipe does.
const FORMS: usize = 1 << 3;

#[derive(Clone, Copy)]
#[repr(C)]
struct FmaTest<T> {
    operands: [T; 3],
    results: [T; FORMS],
}

/// The divisor that is a constant, since a driver may multiply by the reciprocal of one.
const DIVISOR: u8 = 49;

#[derive(Clone, Copy)]
#[repr(C)]
struct DivisionTest<T> {
    operands: [T; 2],
    /// The quotients by the second operand and by [`DIVISOR`], and the root of the second operand.
    results: [T; 3],
}

impl<T: Copy + From<u8> + PartialEq + Div<Output = T>> DivisionTest<T> {
    fn new(item: u8) -> Self {
        Self { operands: [item + 1, 251 - item].map(T::from), results: [0.into(); 3] }
    }

    fn is_exact(&self) -> bool {
        self.results[..2]
            == [self.operands[1], DIVISOR.into()].map(|divisor| self.operands[0] / divisor)
    }
}

/// Expressions whose values fast math changes.
#[derive(Clone, Copy)]
#[repr(C)]
struct ExactnessTest {
    /// The three [`SINGLES`], of which the last is negative, and then 2^30, infinity and zero.
    operands: [f32; 6],
    /// By those: `a * b + c`, `a + large - large`, `infinity * 0.0`, `c * zero`, and `c * zero + 0.0`.
    results: [f32; 5],
}

impl ExactnessTest {
    const NEW: Self = {
        let [a, b, c] = SINGLES;
        Self { operands: [a, b, c, (1 << 30) as f32, f32::INFINITY, 0.0], results: [1.0; 5] }
    };

    fn is_exact(&self) -> bool {
        let [uncontracted, absorbed, invalid, negative, positive] = self.results;
        invalid.is_nan()
            && [uncontracted, absorbed, -negative, positive].map(f32::to_bits) == [0; 4]
    }
}

/// The memory of one work-item.
#[derive(Clone, Copy)]
#[repr(C)]
struct Item {
    doubles: FmaTest<f64>,
    double_quotients: DivisionTest<f64>,
    singles: FmaTest<f32>,
    single_quotients: DivisionTest<f32>,
    exactness: ExactnessTest,
    /// Its sub-group's id times the width, plus its lane.
    position: u32,
}

/// All that the shader reads and writes.
#[repr(C)]
struct Report {
    items: [Item; ITEMS],
    /// Each item adds one, atomically.
    count: u32,
}

#[derive(Debug, PartialEq)]
pub(crate) struct ProbeResults {
    /// The widths of the floats for which an image's `Fma` rounds once.
    pub(crate) fused_fma: Vec<u32>,
    /// Whether every quotient that was tried, and every root of an `f64`, is correctly rounded.
    pub(crate) has_exact_division: bool,
    /// Whether only a work-group's last sub-group is short, and lacks only its last lanes, even if full
    /// sub-groups cannot be asked for. Images take their local ids from their lanes.
    pub(crate) has_dense_sub_groups: bool,
    pub(crate) has_mapped_atomics: bool,
}

pub(crate) fn run(context: &Arc<Context>, features: DeviceFeatures) -> Result<ProbeResults> {
    let needs = features.iter().filter(|need| shader::USES.contains(need)).collect();
    let checks_arithmetic = context.shader_properties.workarounds.check_arithmetic;
    let code = shader::assemble(features, checks_arithmetic);
    let kernel = spirv_builder::load(context, &code, needs, GROUP_SIZE)?;
    let memory = Buffer::new(context, size_of::<Report>() as u64, Placement::Host)?;
    let mut stream = VulkanStream::new(context, QueueIndex::FIRST)?;
    let report = memory.mapping().cast::<Report>();
    // SAFETY: the memory is mapped, aligned and of a report's size, and the shader keeps within it. It is
    // read after the launch has ended, and the stream, which is dropped first, waits for that too.
    let report = unsafe {
        report.write(Report::new());
        stream.launch(&kernel, [1; 3], &[memory.address()])?;
        stream.mark(false)?.wait()?;
        report.read()
    };
    if checks_arithmetic && !report.items.iter().all(|item| item.exactness.is_exact()) {
        let reason = "its driver compiles with fast math, which changes results; update the driver";
        return Err(Error::Unavailable(reason.into()));
    }
    Ok(report.results())
}

impl Report {
    fn new() -> Self {
        let doubles = FmaTest { operands: DOUBLES, results: [0.0; FORMS] };
        let singles = FmaTest { operands: SINGLES, results: [0.0; FORMS] };
        let item = |index| Item {
            doubles,
            double_quotients: DivisionTest::new(index as u8),
            singles,
            single_quotients: DivisionTest::new(index as u8),
            exactness: ExactnessTest::NEW,
            position: u32::MAX,
        };
        Self { items: std::array::from_fn(item), count: 0 }
    }

    fn results(&self) -> ProbeResults {
        let all = |holds: fn(&Item) -> bool| self.items.iter().all(holds);
        let fused = [
            all(|item| item.singles.results == [f32::EPSILON * f32::EPSILON; FORMS]).then_some(32),
            all(|item| item.doubles.results == [f64::EPSILON * f64::EPSILON; FORMS]).then_some(64),
        ];
        let mut positions = self.items.map(|item| item.position);
        positions.sort_unstable();
        ProbeResults {
            fused_fma: fused.into_iter().flatten().collect(),
            has_exact_division: all(|item| {
                let DivisionTest { operands: [_, square], results: [.., root] } =
                    item.double_quotients;
                item.single_quotients.is_exact()
                    && item.double_quotients.is_exact()
                    && root == square.sqrt()
            }),
            has_dense_sub_groups: positions.into_iter().eq(0..ITEMS as u32),
            has_mapped_atomics: self.count == ITEMS as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use sycl_hal::abi::features::DeviceFeature;

    use super::*;
    use crate::device::VulkanDevice;
    use crate::testing::on_each_adapter;

    #[test]
    fn it_runs_on_each_driver() {
        on_each_adapter(|adapter| {
            let found = VulkanDevice::open(&adapter).unwrap().probed;
            assert!(
                adapter
                    .shader_properties
                    .exact_fma
                    .iter()
                    .all(|width| found.fused_fma.contains(width))
            );
            // Vulkan does not promise these, but any driver that is tested should be seen to have them.
            assert_eq!(
                found.has_dense_sub_groups,
                adapter.info.features.contains(DeviceFeature::SubGroups)
            );
            assert!(found.has_mapped_atomics);
        });
    }

    #[test]
    fn a_driver_with_exact_arithmetic_passes_the_check_for_fast_math() {
        on_each_adapter(|mut adapter| {
            adapter.shader_properties.workarounds.check_arithmetic = true;
            for multiply_by_fma in [false, true] {
                adapter.shader_properties.workarounds.multiply_by_fma |= multiply_by_fma;
                VulkanDevice::open(&adapter).unwrap();
            }
        });
    }

    #[test]
    fn each_sign_of_fast_math_is_seen() {
        let exact = [0.0, 0.0, f32::NAN, -0.0, 0.0];
        assert!(ExactnessTest { results: exact, ..ExactnessTest::NEW }.is_exact());
        let fast = [f32::EPSILON * f32::EPSILON, SINGLES[0], 0.0, 0.0, -0.0];
        for (index, result) in fast.into_iter().enumerate() {
            let mut test = ExactnessTest { results: exact, ..ExactnessTest::NEW };
            test.results[index] = result;
            assert!(!test.is_exact(), "{index}");
        }
    }

    /// What a driver finds that splits one form of `Fma` of `f32`. If it loses a `count`, it also divides inexactly.
    fn results(position: impl Fn(u32) -> u32, count: u32) -> ProbeResults {
        let mut report = Report { count, ..Report::new() };
        for (index, item) in (0..).zip(&mut report.items) {
            let ([a, b, c], [x, y, z]) = (DOUBLES, SINGLES);
            item.doubles.results.fill(a.mul_add(b, c));
            item.singles.results.fill(x.mul_add(y, z));
            item.singles.results[3] = x * y + z;
            let ([a, b], [x, y]) = (item.double_quotients.operands, item.single_quotients.operands);
            item.double_quotients.results = [a / b, a / f64::from(DIVISOR), b.sqrt()];
            let by_reciprocal = x * f32::from(DIVISOR).recip();
            item.single_quotients.results = [
                x / y,
                if count == ITEMS as u32 { x / f32::from(DIVISOR) } else { by_reciprocal },
                y.sqrt(),
            ];
            item.position = position(index);
        }
        report.results()
    }

    #[test]
    fn each_answer_is_read_from_the_report() {
        let items = ITEMS as u32;
        let expected = |good| ProbeResults {
            fused_fma: vec![64],
            has_exact_division: good,
            has_dense_sub_groups: good,
            has_mapped_atomics: good,
        };
        assert_eq!(results(|index| items - 1 - index, items), expected(true));
        let sub_group_for_each_row = |index| index / GROUP_SIZE[0] * 8 + index % GROUP_SIZE[0];
        assert_eq!(results(sub_group_for_each_row, 1), expected(false));
    }
}
