//! Specialisation constants, and the automatic specialisation of steady arguments.

use sycl::bytemuck::NoUninit;
use sycl_abi::table::{Image, ImageFormat, KnownBits};
use sycl_tests::prelude::*;
use sycl_tests::{child, images};

#[derive(Clone, Copy, NoUninit)]
#[bytemuck(crate = "sycl::bytemuck")]
#[repr(u8)]
enum Edge {
    Wrap,
    Clamp,
}

#[derive(Clone, Copy)]
struct Filter {
    taps: Specialised<u32>,
    weights: Specialised<[i16; 3]>,
    bias: Specialised<i64>,
    edge: Specialised<Edge>,
}

impl Filter {
    fn new(taps: u32, weights: [i16; 3], bias: i64, edge: Edge) -> Self {
        let (taps, weights) = (Specialised::new(taps), Specialised::new(weights));
        Self { taps, weights, bias: Specialised::new(bias), edge: Specialised::new(edge) }
    }

    fn at(self, input: &[i32], i: usize) -> i64 {
        (0..count(self.taps)).fold(self.bias.get(), |sum, tap| {
            let at = match self.edge.get() {
                Edge::Wrap => (i + tap) % input.len(),
                Edge::Clamp => (i + tap).min(input.len() - 1),
            };
            sum + i64::from(input[at]) * i64::from(self.weights.get()[tap % 3])
        })
    }
}

/// rustc passes this argument as one 64-bit integer.
fn count(taps: Specialised<u32>) -> usize {
    taps.get() as usize
}

#[test]
fn each_value_gets_its_own_code() {
    let input: Vec<i32> = (0..70).map(|i| i * i - 500).collect();
    let first = Filter::new(3, [1, -2, 3], -1, Edge::Wrap);
    // Each differs from the first in one word.
    let filters = [
        first,
        Filter { taps: Specialised::new(5), ..first },
        Filter { weights: Specialised::new([1, -2, 4]), ..first },
        Filter { bias: Specialised::new(u32::MAX.into()), ..first },
        Filter { edge: Specialised::new(Edge::Clamp), ..first },
        first,
    ];
    on_each_device(|queue| {
        let (buffer, held) = (Buffer::from_slice(&input), Buffer::filled(1, Specialised::new(9)));
        for filter in filters {
            let output = queue.collect(|h| {
                let (input, held) = (h.read(&buffer), h.read(&held));
                h.parallel_map(input.len(), move |i| filter.at(input.as_slice(), i) + held[0].get())
            })?;
            assert_holds(&output, (0..input.len()).map(|i| filter.at(&input, i) + 9))?;
        }
        Ok(())
    });

    // One word for the taps, two each for the weights and the bias, and one for the edge.
    let kernels = images::own_kernels();
    let own = kernels.iter().find(|kernel| kernel.name.contains("each_value_gets_its_own_code"));
    assert!(own.is_some() || kernels.is_empty());
    // Code for a CPU is final, and reads them as it does other arguments.
    let for_driver = |image: &Image| !matches!(image.format, ImageFormat::Cpu(_));
    let variants = own.iter().flat_map(|kernel| &kernel.variants);
    for variant in variants.filter(|variant| variant.images.iter().any(for_driver)) {
        assert_eq!(variant.specialised.len(), 6);
    }
}

/// A step of a periodic lattice. The fields share words, so that only parts of some are steady.
#[derive(Clone, Copy)]
#[repr(C)]
struct Lattice {
    width: i32,
    step: i32,
    modulus: u64,
    radius: u16,
    is_mirrored: bool,
    scale: f32,
}

impl Lattice {
    fn at(self, i: usize) -> (u64, f32) {
        let mut sum = 0;
        for k in 0..i32::from(self.radius) {
            let x =
                (i as i32).wrapping_mul(7919).wrapping_sub(k * self.step).rem_euclid(self.width);
            sum += (x as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) % self.modulus;
            if self.is_mirrored {
                sum ^= (x / self.width.wrapping_sub(3)) as u64;
            }
        }
        (sum, i as f32 * self.scale / self.width as f32)
    }

    fn check(self, queue: &Queue) -> sycl::Result<()> {
        let output = queue.collect(|h| h.parallel_map(70, move |i| self.at(i)))?;
        assert_holds(&output, (0..70).map(|i| self.at(i)))
    }
}

const LATTICE: Lattice = Lattice {
    width: 1000,
    step: 0,
    modulus: 1_000_000_007,
    radius: 5,
    is_mirrored: true,
    scale: 0.3,
};

#[test]
#[ignore = "runs as a child of another test"]
fn three_lattices() -> sycl::Result<()> {
    let queue = Queue::new()?;
    LATTICE.check(&queue)?;
    Lattice { width: -64, step: 9, modulus: 7 << 40, is_mirrored: false, ..LATTICE }
        .check(&queue)?;
    let failure = Lattice { modulus: 0, ..LATTICE }.check(&queue).and_then(|()| queue.wait());
    error_of(failure, sycl::ErrorKind::KernelPanic, &["with a divisor of zero"]);
    Ok(())
}

#[test]
fn arguments_that_become_constants_give_the_same_results() {
    on_each_device(|queue| {
        if matches!(queue.device().backend(), sycl::BackendKind::Cuda | sycl::BackendKind::Vulkan) {
            let variables =
                [("SYCL_DEVICE", &*queue.device().selector()), ("SYCL_SPECIALISE", "eager")];
            child::run_with("specialisation::three_lattices", &variables);
        }
        (0..100).try_for_each(|step| Lattice { step, ..LATTICE }.check(queue))
    });
}

#[test]
fn specialised_images_are_valid_and_ptx_no_longer_divides() {
    let mut kernels = images::own_kernels();
    kernels.retain(|kernel| kernel.name.contains("specialisation::Lattice"));
    for image in kernels.iter_mut().flat_map(|it| &mut it.variants).flat_map(|it| &mut it.images) {
        if matches!(image.format, ImageFormat::Ptx | ImageFormat::SpirvVulkan) {
            let value = 0x0000_0007_0001_0005;
            let known = image
                .specialisable
                .iter()
                .map(|&bits| KnownBits { bits, value: value & bits.mask });
            let code = image.code_with(&known.collect::<Vec<_>>()).into_owned();
            let divides = |code| {
                ["div.u", "div.s", "rem."].map(|it| String::from_utf8_lossy(code).contains(it))
            };
            assert!(
                code != image.code && divides(&code) == [false; 3],
                "{:?}",
                image.specialisable
            );
            image.code = code;
        }
    }
    assert!(kernels.len() == 1 || images::own_kernels().is_empty());
    images::validate(&kernels);
}
