//! All that is ever stored in each object.

use std::collections::{HashMap, HashSet};

use super::lattice::{AbstractWord, Object, Offsets};
use super::{WORD, address_of, words_in};
use crate::llvm::{Value, ValueKind};

/// Copies longer than this are followed cell by cell, not word by word.
const LONGEST_COPY: u64 = 512;

#[derive(Default)]
pub(super) struct Memory<'m> {
    objects: HashMap<Value<'m>, Contents<'m>>,
    /// The instructions that read an object which has since gained something.
    pub(super) stale: Vec<Value<'m>>,
}

#[derive(Default)]
struct Contents<'m> {
    /// By where they start and how many bytes they have. One that is longer than a word has none of
    /// the device's addresses.
    cells: HashMap<(Offsets, u64), AbstractWord<'m>>,
    readers: HashSet<Value<'m>>,
}

impl<'m> Contents<'m> {
    fn initially(object: Value<'m>) -> Self {
        let mut cells = HashMap::new();
        let constant = Some(object).filter(|object| object.kind() == ValueKind::GlobalVariable);
        if let Some(data) = constant.and_then(Value::initializer).and_then(Value::data) {
            let mut end = 0;
            let mut cell = |start: u64, size, facts| {
                cells.extend((size > 0).then_some(((Offsets::exactly(start as i64), size), facts)));
            };
            for (at, target, past) in data.addresses {
                cell(end, at - end, AbstractWord::number());
                cell(at, WORD, address_of(target).moved(|offsets| offsets.plus(past)));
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

    /// Whether an address, or a piece of one, may be stored in an object that is read.
    pub(super) fn has_addresses(&self, object: Value<'m>) -> bool {
        self.objects
            .get(&object)
            .is_some_and(|it| it.cells.values().any(AbstractWord::has_addresses))
    }

    /// What `reader` finds in so many `bytes`, at most a word, at `pointer`.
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
            for (&(start, size), facts) in &contents.cells {
                if size == WORD && word.distance_to(start) == Some(0) {
                    found.join(facts);
                    found.number |= (1..WORD).contains(&word.common_stride(start));
                } else if word.overlap(bytes, start, size) {
                    found.join(&if size > WORD {
                        facts.clone()
                    } else {
                        facts.clone().in_pieces()
                    });
                }
            }
        }
        if bytes < WORD { found.in_pieces() } else { found }
    }

    pub(super) fn write(
        &mut self,
        pointer: &AbstractWord<'m>,
        size: u64,
        value: &AbstractWord<'m>,
    ) {
        for (&object, &start) in &pointer.addresses {
            // Nothing writes to a function or a constant, whatever a pointer may seem to reach.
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

    /// Follows a `memcpy` of so many bytes, if that is known. Returns the words that it moves, which for a
    /// long one are all in one.
    pub(super) fn copy(
        &mut self,
        copy: Value<'m>,
        [to, from]: [&AbstractWord<'m>; 2],
        size: Option<u64>,
    ) -> Vec<AbstractWord<'m>> {
        let mut follow = |bytes, change: &dyn Fn(Offsets) -> Offsets| {
            let word = self.read(copy, &from.clone().moved(change), bytes);
            self.write(&to.clone().moved(change), bytes, &word);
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
            for (&(start, bytes), facts) in &contents.cells {
                if origin.overlap(size, start, bytes) {
                    cells.push((start.minus(origin), bytes, facts.clone()));
                }
            }
            false
        });
        let mut all = self.read(copy, &others, WORD);
        self.write(to, size, &all);
        for (start, bytes, facts) in cells {
            // A long cell is cut to fit the copy.
            let (start, bytes) = match start.as_one() {
                _ if bytes <= WORD => (start, bytes),
                Some(start) => {
                    let end = bytes.saturating_add_signed(start).min(size);
                    (Offsets::exactly(start.max(0)), end - start.max(0).unsigned_abs())
                }
                None => (Offsets::exactly(0), size),
            };
            self.write(&to.clone().moved(|at| at.sum(start)), bytes, &facts);
            all.join(&facts);
        }
        all
    }
}
