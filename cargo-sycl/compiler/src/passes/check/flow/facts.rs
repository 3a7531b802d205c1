//! What an eight-byte word may hold.

use std::collections::{HashMap, HashSet};

use crate::llvm::Value;

/// Something that an address can lie in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Object<'m> {
    /// An `alloca`, a private variable, a function, or a constant that holds addresses.
    Own(Value<'m>),
    /// Any of the device's memory that holds only numbers.
    Numbers,
    Host(Source),
}

/// Memory that the host fills.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Source {
    Buffer,
    Captures,
}

/// The offsets `start + k * stride`, for any integer `k`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Offsets {
    start: i64,
    stride: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Offsets {
    pub(super) fn exactly(start: i64) -> Self {
        Self { start, stride: 0 }
    }

    pub(super) fn plus(self, bytes: i64) -> Self {
        Self { start: self.start.wrapping_add(bytes), ..self }.with_stride(0)
    }

    /// These offsets plus any multiple of `stride`.
    pub(super) fn with_stride(self, stride: u64) -> Self {
        let stride = gcd(self.stride, stride);
        Self { start: self.start.checked_rem_euclid(stride as i64).unwrap_or(self.start), stride }
    }

    fn join(self, other: Self) -> Self {
        self.with_stride(gcd(other.stride, self.start.abs_diff(other.start)))
    }

    /// The fewest bytes from one of these up to one of `later`, if there is a way up.
    pub(super) fn distance_to(self, later: Self) -> Option<u64> {
        let gap = later.with_stride(self.stride).plus(self.start.wrapping_neg()).start;
        u64::try_from(gap).ok()
    }

    /// How far apart those of `self` and `other` that meet may be.
    pub(super) fn common_stride(self, other: Self) -> u64 {
        gcd(self.stride, other.stride)
    }
}

/// All that a word may be. Null and undefined words add nothing.
#[derive(Clone, Default)]
pub(crate) struct Facts<'m> {
    pub(super) addresses: HashMap<Object<'m>, Offsets>,
    /// A number that the kernel computed.
    pub(super) number: bool,
    /// The loads and copies that may have taken it from the host's memory.
    pub(super) imports: HashSet<Value<'m>>,
}

impl<'m> Facts<'m> {
    pub(super) fn number() -> Self {
        Self { number: true, ..Self::default() }
    }

    pub(super) fn address(object: Object<'m>) -> Self {
        Self { addresses: HashMap::from([(object, Offsets::exactly(0))]), ..Self::default() }
    }

    pub(super) fn moved(mut self, change: impl Fn(Offsets) -> Offsets) -> Self {
        for (object, offsets) in &mut self.addresses {
            if matches!(object, Object::Own(_)) {
                *offsets = change(*offsets);
            }
        }
        self
    }

    /// Returns whether that added anything.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        let before = (self.addresses.len(), self.number, self.imports.len());
        let mut widened = false;
        for (&object, &offsets) in &other.addresses {
            let known = self.addresses.entry(object).or_insert(offsets);
            widened |= std::mem::replace(known, known.join(offsets)) != *known;
        }
        self.number |= other.number;
        self.imports.extend(&other.imports);
        widened || before != (self.addresses.len(), self.number, self.imports.len())
    }

    /// The host's memory that this points into, unless it may point elsewhere. The objects behind a `dyn`
    /// all seem to reach each one's methods, so what is only possible proves nothing.
    pub(crate) fn host_memory(&self) -> Option<Source> {
        let source = |object: &Object<'m>| match *object {
            Object::Host(source) => Some(source),
            _ => None,
        };
        // `None` is the least.
        self.addresses.keys().map(source).min().flatten().filter(|_| !self.number)
    }

    /// Whether it is one of the device's addresses, and not a number that shares a word with one.
    pub(crate) fn is_device_address(&self) -> bool {
        !self.addresses.is_empty() && !self.number && self.imports.is_empty()
    }
}
