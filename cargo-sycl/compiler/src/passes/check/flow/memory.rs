//! All that is ever stored in each object.

use std::collections::HashMap;

use super::facts::{Facts, Object, Offsets};
use super::{WORD, address_of};
use crate::llvm::{Value, ValueKind};

/// Copies longer than this are not followed word by word.
const LONGEST_COPY: u64 = 512;

#[derive(Default)]
pub(super) struct Memory<'m> {
    objects: HashMap<Value<'m>, Contents<'m>>,
    /// The instructions that read an object which has since gained something.
    pub(super) stale: Vec<Value<'m>>,
}

#[derive(Default)]
struct Contents<'m> {
    /// By where they start and how many bytes they have. Only whole words hold addresses.
    cells: HashMap<(Offsets, u64), Facts<'m>>,
    readers: Vec<Value<'m>>,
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
                cell(end, at - end, Facts::number());
                cell(at, WORD, address_of(target).moved(|offsets| offsets.plus(past)));
                end = at + WORD;
            }
            cell(end, data.bytes.len() as u64 - end, Facts::number());
        }
        Self { cells, readers: Vec::new() }
    }
}

impl<'m> Memory<'m> {
    fn contents(&mut self, object: Value<'m>) -> &mut Contents<'m> {
        self.objects.entry(object).or_insert_with(|| Contents::initially(object))
    }

    /// The word that `reader` finds at `pointer`.
    pub(super) fn read(&mut self, reader: Value<'m>, pointer: &Facts<'m>) -> Facts<'m> {
        let mut found = Facts { number: pointer.number, ..Facts::default() };
        for (&object, &word) in &pointer.addresses {
            let contents = match object {
                Object::Own(object) => self.contents(object),
                Object::Numbers => {
                    found.number = true;
                    continue;
                }
                Object::Host(_) => {
                    found.imports.insert(reader);
                    continue;
                }
            };
            if !contents.readers.contains(&reader) {
                contents.readers.push(reader);
            }
            for (&(start, size), facts) in &contents.cells {
                let (ahead, behind) = (word.distance_to(start), start.distance_to(word));
                if ahead == Some(0) && size == WORD {
                    found.join(facts);
                    found.number |= (1..WORD).contains(&word.common_stride(start));
                } else if ahead.is_some_and(|gap| gap < WORD)
                    || behind.is_some_and(|gap| gap < size)
                {
                    found.number = true;
                }
            }
        }
        found
    }

    pub(super) fn write(&mut self, pointer: &Facts<'m>, size: u64, value: &Facts<'m>) {
        for (&object, &start) in &pointer.addresses {
            if let Object::Own(object) = object {
                let contents = self.contents(object);
                if contents.cells.entry((start, size)).or_default().join(value) {
                    let readers = contents.readers.clone();
                    self.stale.extend(readers);
                }
            }
        }
    }

    /// Follows a `memcpy` of so many bytes, if that is known. Returns the words that it moves.
    pub(super) fn copy(
        &mut self,
        copy: Value<'m>,
        [to, from]: [&Facts<'m>; 2],
        size: Option<u64>,
    ) -> Vec<Facts<'m>> {
        let mut words = Vec::new();
        let mut follow = |memory: &mut Self, change: &dyn Fn(Offsets) -> Offsets| {
            let word = memory.read(copy, &from.clone().moved(change));
            memory.write(&to.clone().moved(change), WORD, &word);
            words.push(word);
        };
        match size.filter(|&size| size <= LONGEST_COPY) {
            Some(size) => {
                (0..size / WORD).for_each(|word| follow(self, &|at| at.plus((word * WORD) as i64)));
                if size % WORD > 0 {
                    let rest = to.clone().moved(|at| at.plus((size / WORD * WORD) as i64));
                    self.write(&rest, size % WORD, &Facts::number());
                }
            }
            None => follow(self, &|at| at.with_stride(WORD)),
        }
        words
    }
}
