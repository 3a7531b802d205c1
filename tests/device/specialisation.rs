//! Specialisation constants.

use sycl::bytemuck::NoUninit;
use sycl_abi::table::{Image, ImageFormat};
use sycl_tests::images;
use sycl_tests::prelude::*;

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
