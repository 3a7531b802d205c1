//! What an eight-byte word may hold.

use std::collections::{HashMap, HashSet};

use crate::llvm::Value;

/// Something that an address can lie in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Object<'m> {
    /// An `alloca`, a private variable, a collective's scratch memory, a function, or a constant that
    /// holds addresses.
    Allocation(Value<'m>),
    /// Any of the device's memory that holds only numbers.
    PlainData,
    Host(HostMemory),
}

/// Memory that the host fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum HostMemory {
    /// A buffer that is only read, or only given plain data.
    Buffer,
    /// A buffer that is given values of any type.
    Elements,
    Captures,
}

/// The offsets `start + k * stride`, for any integer `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Offsets {
    start: i64,
    stride: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Offsets {
    pub(crate) fn exactly(start: i64) -> Self {
        Self { start, stride: 0 }
    }

    pub(crate) fn plus(self, bytes: i64) -> Self {
        Self { start: self.start.wrapping_add(bytes), ..self }.with_stride(0)
    }

    /// These offsets plus any multiple of `stride`.
    pub(crate) fn with_stride(self, stride: u64) -> Self {
        let stride = gcd(self.stride, stride);
        Self { start: self.start.checked_rem_euclid(stride as i64).unwrap_or(self.start), stride }
    }

    fn join(self, other: Self) -> Self {
        self.with_stride(gcd(other.stride, self.start.abs_diff(other.start)))
    }

    /// The fewest bytes from one of these up to one of `later`, if there is a way up.
    pub(crate) fn distance_to(self, later: Self) -> Option<u64> {
        u64::try_from(later.minus(self).start).ok()
    }

    /// Whether so many `bytes` from one of these may overlap `size` bytes from one of `other`.
    pub(crate) fn overlap(self, bytes: u64, other: Self, size: u64) -> bool {
        self.distance_to(other).is_some_and(|gap| gap < bytes)
            || other.distance_to(self).is_some_and(|gap| gap < size)
    }

    /// The distances from one of `origin` to one of these.
    pub(crate) fn minus(self, origin: Self) -> Self {
        self.with_stride(origin.stride).plus(origin.start.wrapping_neg())
    }

    /// The sums of one of these and one of `other`.
    pub(crate) fn sum(self, other: Self) -> Self {
        self.with_stride(other.stride).plus(other.start)
    }

    pub(crate) fn as_one(self) -> Option<i64> {
        (self.stride == 0).then_some(self.start)
    }

    /// How far apart those of `self` and `other` that meet may be.
    pub(crate) fn common_stride(self, other: Self) -> u64 {
        gcd(self.stride, other.stride)
    }
}

/// All that a word, or the shorter end of a value, may be. Undefined words add nothing.
#[derive(Clone, Default)]
pub(crate) struct AbstractWord<'m> {
    pub(crate) addresses: HashMap<Object<'m>, Offsets>,
    /// A number that the kernel computed.
    pub(crate) number: bool,
    /// Zero, as in `None`, which nothing can follow.
    pub(crate) null: bool,
    /// The loads and copies that may have taken all of it from the host's memory.
    pub(crate) host_reads: HashSet<Value<'m>>,
    /// Whether any of its bytes may be the host's.
    pub(crate) may_be_from_host: bool,
}

impl<'m> AbstractWord<'m> {
    pub(crate) fn number() -> Self {
        Self { number: true, ..Self::default() }
    }

    pub(crate) fn null() -> Self {
        Self { null: true, ..Self::default() }
    }

    pub(crate) fn address(object: Object<'m>) -> Self {
        Self { addresses: HashMap::from([(object, Offsets::exactly(0))]), ..Self::default() }
    }

    pub(crate) fn moved(mut self, change: impl Fn(Offsets) -> Offsets) -> Self {
        for (object, offsets) in &mut self.addresses {
            if matches!(object, Object::Allocation(_)) {
                *offsets = change(*offsets);
            }
        }
        self
    }

    /// The facts of a word that has some of this one's bytes, or has them in other places.
    pub(crate) fn in_pieces(self) -> Self {
        Self { number: true, host_reads: HashSet::new(), ..self }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Object<'m>> {
        self.addresses.keys().copied()
    }

    /// Whether any of its bytes may be those of one of the device's addresses.
    pub(crate) fn has_addresses(&self) -> bool {
        !self.addresses.is_empty()
    }

    /// The object that this points into, if nothing else is possible.
    pub(crate) fn only_object(&self) -> Option<Object<'m>> {
        self.objects().next().filter(|_| self.addresses.len() == 1 && self.is_device_address())
    }

    /// Returns whether that added anything.
    pub(crate) fn join(&mut self, other: &Self) -> bool {
        let size = |it: &Self| {
            (it.addresses.len(), it.number, it.null, it.host_reads.len(), it.may_be_from_host)
        };
        let before = size(self);
        let mut widened = false;
        for (&object, &offsets) in &other.addresses {
            let known = self.addresses.entry(object).or_insert(offsets);
            widened |= std::mem::replace(known, known.join(offsets)) != *known;
        }
        self.number |= other.number;
        self.null |= other.null;
        self.host_reads.extend(&other.host_reads);
        self.may_be_from_host |= other.may_be_from_host;
        widened || before != size(self)
    }

    /// The host's memory that this points into, unless it may point elsewhere. The objects behind a `dyn`
    /// all seem to reach each one's methods, so what is only possible proves nothing.
    pub(crate) fn host_memory(&self) -> Option<HostMemory> {
        let source = |object: &Object<'m>| match *object {
            Object::Host(source) => Some(source),
            _ => None,
        };
        // `None` is the least.
        self.addresses.keys().map(source).min().flatten().filter(|_| !self.number)
    }

    /// Whether it is one of the device's addresses, and not a number that shares a word with one.
    pub(crate) fn is_device_address(&self) -> bool {
        self.has_addresses() && !self.number && !self.may_be_from_host
    }
}
