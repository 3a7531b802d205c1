//! The lattice of the points-to analysis: the abstract value of one eight-byte word.

use std::collections::{HashMap, HashSet};

use crate::llvm::Value;

/// An abstract object that a pointer may point into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Object<'m> {
    /// An `alloca`, a private variable, a collective's scratch memory, some of the heap's blocks, a
    /// function, or a constant that holds addresses.
    Allocation(Value<'m>),
    /// Stands for all device memory that holds no pointers.
    PlainData,
    Host(HostMemory),
}

/// The kinds of memory whose contents come from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum HostMemory {
    /// A buffer that the kernel only reads, or writes only plain data to.
    Buffer,
    /// A buffer that the kernel may write values of any type to.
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

    /// The least distance from one of these offsets up to one of `later`, if any is non-negative.
    pub(super) fn distance_to(self, later: Self) -> Option<u64> {
        u64::try_from(later.minus(self).start).ok()
    }

    /// Whether `bytes` bytes at one of these offsets may overlap `size` bytes at one of `other`.
    pub(super) fn overlap(self, bytes: u64, other: Self, size: u64) -> bool {
        self.distance_to(other).is_some_and(|gap| gap < bytes)
            || other.distance_to(self).is_some_and(|gap| gap < size)
    }

    /// The distances from one of `origin` to one of these.
    pub(super) fn minus(self, origin: Self) -> Self {
        self.with_stride(origin.stride).plus(origin.start.wrapping_neg())
    }

    /// The sums of one of these and one of `other`.
    pub(super) fn sum(self, other: Self) -> Self {
        self.with_stride(other.stride).plus(other.start)
    }

    pub(super) fn as_constant(self) -> Option<i64> {
        (self.stride == 0).then_some(self.start)
    }

    /// The granularity of the distances between these offsets and those of `other`.
    pub(super) fn common_stride(self, other: Self) -> u64 {
        gcd(self.stride, other.stride)
    }
}

/// The lattice value of a word, or of a value's shorter last part: all that it may hold. The
/// default is the bottom element, which is also the value of `undef`.
#[derive(Clone, Default)]
pub(crate) struct AbstractWord<'m> {
    pub(crate) addresses: HashMap<Object<'m>, Offsets>,
    /// It may be a number that the kernel computed.
    pub(crate) number: bool,
    /// It may be zero, as in `None`, which is never dereferenced.
    pub(crate) null: bool,
    /// The loads and copies that may have read the whole word from host-filled memory.
    pub(crate) host_reads: HashSet<Value<'m>>,
    /// Whether any of its bytes may come from the host.
    pub(crate) may_be_from_host: bool,
}

impl<'m> AbstractWord<'m> {
    pub(super) fn number() -> Self {
        Self { number: true, ..Self::default() }
    }

    pub(super) fn null() -> Self {
        Self { null: true, ..Self::default() }
    }

    pub(super) fn address(object: Object<'m>) -> Self {
        Self { addresses: HashMap::from([(object, Offsets::exactly(0))]), ..Self::default() }
    }

    pub(super) fn map_offsets(mut self, change: impl Fn(Offsets) -> Offsets) -> Self {
        for (object, offsets) in &mut self.addresses {
            if matches!(object, Object::Allocation(_)) {
                *offsets = change(*offsets);
            }
        }
        self
    }

    /// The value of a word that holds only some of this one's bytes, or holds them at other
    /// offsets.
    pub(super) fn fragmented(self) -> Self {
        Self { number: true, host_reads: HashSet::new(), ..self }
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Object<'m>> {
        self.addresses.keys().copied()
    }

    /// Whether any of its bytes may be part of a device address.
    pub(crate) fn has_addresses(&self) -> bool {
        !self.addresses.is_empty()
    }

    /// The object that this points into, if nothing else is possible.
    pub(crate) fn only_object(&self) -> Option<Object<'m>> {
        self.objects().next().filter(|_| self.addresses.len() == 1 && self.is_device_address())
    }

    /// The lattice's join. Returns whether `self` changed.
    pub(super) fn join(&mut self, other: &Self) -> bool {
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

    /// The host-filled memory that this must point into. A may-point-to result proves nothing,
    /// since every object behind a `dyn` appears to reach every implementation's methods.
    pub(crate) fn host_memory(&self) -> Option<HostMemory> {
        let source = |object: &Object<'m>| match *object {
            Object::Host(source) => Some(source),
            _ => None,
        };
        // `None` sorts first, so any other object gives `None`.
        self.addresses.keys().map(source).min().flatten().filter(|_| !self.number)
    }

    /// Whether it must be a device address, and not a number that shares its word with one in an
    /// enum.
    pub(crate) fn is_device_address(&self) -> bool {
        self.has_addresses() && !self.number && !self.may_be_from_host
    }
}
