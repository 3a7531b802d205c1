//! The abstract memory of the points-to analysis: the join of all values ever stored in each
//! object.

use std::collections::{HashMap, HashSet};

use super::lattice::{AbstractWord, Object, Offsets};
use super::{WORD, address_of, words_in};
use crate::llvm::{Value, ValueKind};

/// A longer copy is modelled cell by cell, not word by word.
const LONGEST_COPY: u64 = 512;

#[derive(Default)]
pub(super) struct Memory<'m> {
    objects: HashMap<Value<'m>, Contents<'m>>,
    /// The instructions to revisit, because an object that they read has changed.
    pub(super) stale: Vec<Value<'m>>,
}

#[derive(Default)]
struct Contents<'m> {
    /// Keyed by offset and size. A cell that is longer than a word holds no device address.
    cells: HashMap<(Offsets, u64), AbstractWord<'m>>,
    readers: HashSet<Value<'m>>,
}

impl<'m> Contents<'m> {
    fn initially(object: Value<'m>) -> Self {
        let mut cells = HashMap::new();
        let constant = Some(object).filter(|object| object.kind() == ValueKind::GlobalVariable);
        if let Some(data) = constant.and_then(Value::initializer).and_then(Value::data) {
            let mut end = 0;
            let mut cell = |start: u64, size, lattice_value| {
                cells.extend(
                    (size > 0).then_some(((Offsets::exactly(start as i64), size), lattice_value)),
                );
            };
            for (at, target, past) in data.addresses {
                cell(end, at - end, AbstractWord::number());
                cell(at, WORD, address_of(target).map_offsets(|offsets| offsets.plus(past)));
                end = at + WORD;
            }
            cell(end, data.bytes.len() as u64 - end, AbstractWord::number());
        }
        Self { cells, readers: HashSet::new() }
    }
}

impl<'m> Memory<'m> {
    fn contents(&mut self, object: Value<'m>) -> &mut Contents<'m> {
        self.objects.entry(object).or_insert_with(|| Contents::initially(object))
    }

    /// Whether a device address, or part of one, may be stored in `object`. Only meaningful if it
    /// is read.
    pub(super) fn has_addresses(&self, object: Value<'m>) -> bool {
        self.objects
            .get(&object)
            .is_some_and(|it| it.cells.values().any(AbstractWord::has_addresses))
    }

    /// The value of `bytes` bytes, at most a word, at `pointer`. Records `reader` as depending on
    /// them.
    pub(super) fn read(
        &mut self,
        reader: Value<'m>,
        pointer: &AbstractWord<'m>,
        bytes: u64,
    ) -> AbstractWord<'m> {
        let mut found = AbstractWord { number: pointer.number, ..AbstractWord::default() };
        for (&object, &word) in &pointer.addresses {
            let contents = match object {
                Object::Allocation(object) => self.contents(object),
                Object::PlainData => {
                    found.number = true;
                    continue;
                }
                Object::Host(_) => {
                    found.host_reads.insert(reader);
                    found.may_be_from_host = true;
                    continue;
                }
            };
            contents.readers.insert(reader);
            for (&(start, size), lattice_value) in &contents.cells {
                if size == WORD && word.distance_to(start) == Some(0) {
                    found.join(lattice_value);
                    found.number |= (1..WORD).contains(&word.common_stride(start));
                } else if word.overlap(bytes, start, size) {
                    found.join(&if size > WORD {
                        lattice_value.clone()
                    } else {
                        lattice_value.clone().fragmented()
                    });
                }
            }
        }
        if bytes < WORD { found.fragmented() } else { found }
    }

    pub(super) fn write(
        &mut self,
        pointer: &AbstractWord<'m>,
        size: u64,
        value: &AbstractWord<'m>,
    ) {
        for (&object, &start) in &pointer.addresses {
            // Functions and constants are never written, even if the analysis finds a pointer that
            // may reach one.
            if let Object::Allocation(object) = object
                && object.is_instruction()
            {
                let contents = self.contents(object);
                if contents.cells.entry((start, size)).or_default().join(value) {
                    let readers = contents.readers.clone();
                    self.stale.extend(readers);
                }
            }
        }
    }

    /// Models a `memcpy` of `size` bytes, which may be unknown. Returns the words that it copies,
    /// joined into one for a long copy.
    pub(super) fn copy(
        &mut self,
        copy: Value<'m>,
        [to, from]: [&AbstractWord<'m>; 2],
        size: Option<u64>,
    ) -> Vec<AbstractWord<'m>> {
        let mut follow = |bytes, change: &dyn Fn(Offsets) -> Offsets| {
            let word = self.read(copy, &from.clone().map_offsets(change), bytes);
            self.write(&to.clone().map_offsets(change), bytes, &word);
            word
        };
        match size {
            Some(size @ ..=LONGEST_COPY) => words_in(size)
                .map(|(start, bytes)| follow(bytes, &|at| at.plus(start as i64)))
                .collect(),
            Some(size) => vec![self.copy_cells(copy, [to, from], size)],
            None => vec![follow(WORD, &|at| at.with_stride(WORD))],
        }
    }

    fn copy_cells(
        &mut self,
        copy: Value<'m>,
        [to, from]: [&AbstractWord<'m>; 2],
        size: u64,
    ) -> AbstractWord<'m> {
        let (mut cells, mut others) = (Vec::new(), from.clone());
        others.addresses.retain(|&object, &mut origin| {
            let Object::Allocation(object) = object else { return true };
            let contents = self.contents(object);
            contents.readers.insert(copy);
            for (&(start, bytes), lattice_value) in &contents.cells {
                if origin.overlap(size, start, bytes) {
                    cells.push((start.minus(origin), bytes, lattice_value.clone()));
                }
            }
            false
        });
        let mut all = self.read(copy, &others, WORD);
        self.write(to, size, &all);
        for (start, bytes, lattice_value) in cells {
            // Clamp a long cell to the copied range.
            let (start, bytes) = match start.as_constant() {
                _ if bytes <= WORD => (start, bytes),
                Some(start) => {
                    let end = bytes.saturating_add_signed(start).min(size);
                    (Offsets::exactly(start.max(0)), end - start.max(0).unsigned_abs())
                }
                None => (Offsets::exactly(0), size),
            };
            self.write(&to.clone().map_offsets(|at| at.sum(start)), bytes, &lattice_value);
            all.join(&lattice_value);
        }
        all
    }
}
