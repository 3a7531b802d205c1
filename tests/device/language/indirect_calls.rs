//! `dyn` and function pointers made in the kernel.

use sycl_tests::prelude::*;

#[test]
fn trait_objects() {
    trait Shape {
        fn area(&self) -> u32;
        fn grow(&mut self, by: u32);
    }
    struct Square(u32);
    struct Strip(u8, u32);
    impl Shape for Square {
        fn area(&self) -> u32 {
            self.0 * self.0
        }
        fn grow(&mut self, by: u32) {
            self.0 += by;
        }
    }
    impl Shape for Strip {
        fn area(&self) -> u32 {
            u32::from(self.0) * self.1
        }
        fn grow(&mut self, by: u32) {
            self.1 *= by;
        }
    }
    agrees_with_host(0..40u32, |x| {
        let (mut square, mut strip) = (Square(x), Strip(3, x));
        let shapes: [&mut dyn Shape; 2] = [&mut square, &mut strip];
        shapes[x as usize % 2].grow(5);
        (shapes.iter().map(|shape| shape.area()).sum::<u32>(), size_of_val(shapes[x as usize / 20]))
    });
}

#[test]
fn function_pointers_and_closures_behind_dyn() {
    static STEPS: [fn(u32) -> u32; 3] = [|x| x + 7, u32::swap_bytes, |x| x / 3];
    agrees_with_host(0..40u32, |x| {
        let chosen: fn(u32) -> u32 =
            if x % 5 == 0 { u32::count_ones } else { STEPS[x as usize % 3] };
        let (add, shift) = (|y: u32| y ^ x, |y: u32| y >> (x % 4));
        let closure: &dyn Fn(u32) -> u32 = if x < 17 { &add } else { &shift };
        closure(chosen(x))
    });
}
