//! Ids of any dimension as plain arrays, so that one test can serve all three.

use sycl::Extent;

pub(crate) trait Id: Extent + PartialEq + std::fmt::Debug {
    /// With `fill` for the missing, slowest dimensions.
    fn padded(self, fill: usize) -> [usize; 3];
    fn unpadded(id: [usize; 3]) -> Self;

    fn product(self) -> usize {
        self.padded(1).iter().product()
    }

    /// The position of this id among those of `extent`, in row-major order.
    fn position(self, extent: Self) -> usize {
        let ([z, y, x], [_, rows, columns]) = (self.padded(0), extent.padded(1));
        (z * rows + y) * columns + x
    }

    /// The ids of this extent, in row-major order.
    fn ids(self) -> impl Iterator<Item = Self> {
        let [_, rows, columns] = self.padded(1);
        (0..self.product())
            .map(move |i| Self::unpadded([i / columns / rows, i / columns % rows, i % columns]))
    }

    fn combine(self, other: Self, f: impl Fn(usize, usize) -> usize) -> Self {
        let (a, b) = (self.padded(1), other.padded(1));
        Self::unpadded([f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2])])
    }
}

impl Id for usize {
    fn padded(self, fill: usize) -> [usize; 3] {
        [fill, fill, self]
    }
    fn unpadded([.., x]: [usize; 3]) -> Self {
        x
    }
}

impl Id for [usize; 2] {
    fn padded(self, fill: usize) -> [usize; 3] {
        [fill, self[0], self[1]]
    }
    fn unpadded([_, y, x]: [usize; 3]) -> Self {
        [y, x]
    }
}

impl Id for [usize; 3] {
    fn padded(self, _: usize) -> [usize; 3] {
        self
    }
    fn unpadded(id: [usize; 3]) -> Self {
        id
    }
}
