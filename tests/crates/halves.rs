//! `f16` and `bf16`, which are the types of the `half` crate.

use sycl::{bf16, f16};
use sycl_abi::table::ImageFormat;
use sycl_tests::images;
use sycl_tests::prelude::*;

macro_rules! half_tests {
    ($module:ident: $ty:ident) => {
        mod $module {
            use super::*;

            /// NaNs may differ in sign and payload.
            fn bits(x: $ty) -> Option<u16> {
                (!x.is_nan()).then_some(x.to_bits())
            }

            /// Each value, and the floats at and beside the midpoint between it and the next.
            #[test]
            fn every_conversion_and_every_tie() {
                agrees_with_host(0..u16::MAX, |pattern| {
                    let [this, next] = [pattern, pattern + 1].map(|b| $ty::from_bits(b).to_f32());
                    let middle = this.to_bits().midpoint(next.to_bits());
                    let near = [middle - 1, middle, middle + 1, this.to_bits()];
                    let far = f32::from_bits(u32::from(pattern) << 16 | 0x1000);
                    // The bits near a NaN depend on its payload, which is the device's choice.
                    let near = if this.is_nan() || next.is_nan() { [0; 4] } else { near };
                    let rounded = near.map(|near| bits($ty::from_f32(f32::from_bits(near))));
                    ((!this.is_nan()).then_some(this.to_bits()), rounded, bits($ty::from_f32(far)))
                });
            }

            #[test]
            fn arithmetic_in_buffers() {
                let values = crate::samples(1001).map(|[x]| $ty::from_f32(x * x * x));
                let values: Vec<_> = values.collect();
                let compute = |a: $ty, b: $ty| (a * b + a) / (b - $ty::PI).max(-a);
                on_each_device(|queue| {
                    let (input, output) = (Buffer::from_slice(&values), Buffer::zeroed(1000));
                    queue.submit(|h| {
                        let (input, output) = (h.read(&input), h.write(&output));
                        h.parallel_for(1000, move |i| {
                            output.set(i, compute(input[i], input[i + 1]))
                        })
                    })?;
                    let found: Vec<_> = output.to_vec()?.into_iter().map(bits).collect();
                    assert_same(&found, values.windows(2).map(|x| bits(compute(x[0], x[1]))));
                    Ok(())
                });
            }
        }
    };
}

half_tests!(ieee: f16);
half_tests!(brain: bf16);

#[test]
fn atomics_add_and_compare() {
    on_each_device(|queue| {
        let (sums, bounds) = (Buffer::<f16>::zeroed(3), Buffer::<bf16>::zeroed(2));
        queue.submit(|h| {
            let (sums, bounds) = (h.write(&sums), h.write(&bounds));
            h.parallel_for(300, move |i| {
                sums.atomic(i % 3).fetch_add(f16::from_f32((i % 3) as f32), Ordering::Relaxed);
                let x = bf16::from_f32(i as f32 - 100.0);
                bounds.atomic(0).fetch_min(x, Ordering::Relaxed);
                bounds.atomic(1).fetch_max(x, Ordering::Relaxed);
            })
        })?;
        assert_holds(&sums, [0.0, 100.0, 200.0].map(f16::from_f32))?;
        assert_holds(&bounds, [-100.0, 199.0].map(bf16::from_f32))
    });
}

#[test]
fn ptx_converts_with_one_instruction() {
    let images = images::own_images_of("ieee::arithmetic_in_buffers");
    for image in images.iter().filter(|image| image.format == ImageFormat::Ptx) {
        let ptx = String::from_utf8_lossy(&image.code);
        assert!(ptx.contains("cvt.rn.f16.f32") && ptx.contains("cvt.f32.f16"), "{ptx}");
    }
}
