//! The types of `alloc`, used as on the host.

use std::cell::RefCell;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use sycl_tests::prelude::*;

use super::{digest, numbers};

#[test]
fn vectors_grow_shrink_and_nest() {
    agrees_with_host(0..70u32, |n| {
        let mut rows = vec![Vec::new(); 1 + n as usize % 5];
        for value in numbers(n, n) {
            let row = value as usize % rows.len();
            rows[row].push(value);
        }
        let mut all = rows.concat();
        all.retain(|value| value % 3 != 0);
        all.insert(all.len() / 2, n);
        all.shrink_to_fit();
        let zeros = vec![0u16; n as usize];
        (digest(all), digest(zeros), rows.swap_remove(0).pop())
    });
}

#[test]
fn strings_are_formatted_and_joined() {
    agrees_with_host(0..40u32, |n| {
        let mut text = format!("item {n:>3}:");
        text.extend(numbers(n, n % 9).map(|value| ['a', 'é', '€', ' '][value as usize % 4]));
        text += &n.to_string();
        let words: Vec<&str> = text.split(' ').collect();
        digest(words.join("--").bytes())
    });
}

#[test]
fn a_sort_is_stable() {
    agrees_with_host([0, 1, 7, 20, 21, 64, 300, 700], |n: u32| {
        let mut pairs: Vec<(u32, u32)> = numbers(n, n).map(|value| value % 17).zip(0..).collect();
        pairs.sort_by(|a, b| (a.0 % 2).cmp(&(b.0 % 2)).then(b.0.cmp(&a.0)));
        digest(pairs.into_iter().map(|(key, place)| key << 16 | place))
    });
}

#[test]
fn a_map_splits_its_nodes() {
    agrees_with_host([0, 1, 11, 12, 100, 400], |n: u32| {
        let mut counts = BTreeMap::new();
        numbers(n, n).for_each(|value| *counts.entry(value % 300).or_insert(0u32) += 1);
        (counts.get(&(n % 300)).copied(), digest(counts.iter().map(|(key, count)| key * count)))
    });
}

#[test]
fn a_hash_map_has_its_default_hasher() {
    agrees_with_host([0, 1, 4, 30, 300], |n: u32| {
        let mut counts = HashMap::new();
        numbers(n, n).for_each(|value| *counts.entry(value % 200).or_insert(0u32) += 1);
        (counts.len(), counts.iter().map(|(key, count)| key * count * count).sum::<u32>())
    });
}

#[test]
fn queues_keep_their_order() {
    agrees_with_host(0..70u32, |n| {
        let (mut recent, mut largest) = (VecDeque::new(), BinaryHeap::new());
        for value in numbers(n, n) {
            recent.push_back(value);
            if value % 3 == 0 {
                largest.extend(recent.pop_front());
            }
        }
        (digest(recent), digest(std::iter::from_fn(|| largest.pop())))
    });
}

enum Expression {
    Number(u32),
    Sum(Box<Expression>, Box<Expression>),
    Apply(Box<dyn Fn(u32) -> u32>, Box<Expression>),
}

impl Expression {
    fn new(seed: u32, depth: u32) -> Self {
        let operand = |salt| Box::new(Self::new(seed / 2 + salt, depth - 1));
        match seed % 4 {
            _ if depth == 0 => Self::Number(seed),
            0 => Self::Apply(Box::new(move |x| x ^ seed), operand(1)),
            1 => Self::Apply(Box::new(|x| x / 3), operand(2)),
            _ => Self::Sum(operand(3), operand(4)),
        }
    }

    fn value(&self) -> u32 {
        match self {
            Self::Number(number) => *number,
            Self::Sum(left, right) => left.value() + right.value(),
            Self::Apply(function, operand) => function(operand.value()),
        }
    }
}

#[test]
fn trees_of_boxes_are_dropped_and_their_memory_used_again() {
    agrees_with_host(0..40u32, |n| {
        digest(numbers(n, 60).map(|seed| Expression::new(seed, n % 7).value()))
    });
}

#[test]
fn counted_references_share_a_value() {
    agrees_with_host(0..40u32, |n| {
        let total = Rc::new(RefCell::new(n));
        let owners: Vec<_> = (0..n).map(|_| Rc::clone(&total)).collect();
        owners.iter().for_each(|owner| *owner.borrow_mut() += 2);
        let (weak, count) = (Rc::downgrade(&total), Rc::strong_count(&total));
        let sum = *total.borrow();
        drop((total, owners));
        let shared: Arc<[u32]> = numbers(n, 3).collect();
        let copies = vec![shared; n as usize + 1];
        (sum, count, weak.upgrade().is_none(), Arc::strong_count(&copies[0]), copies[0][2])
    });
}

#[test]
fn blocks_have_their_types_alignment() {
    #[repr(align(512))]
    struct Page(u32);
    agrees_with_host(1..6u32, |n| {
        let (mut pages, mut wide, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        for value in numbers(n, n) {
            bytes.push(value as u8);
            pages.push(Page(value));
            wide.push(u128::from(value) << 70);
        }
        let offsets = [pages.as_ptr().addr() % 512, wide.as_ptr().addr() % 16];
        let offsets = std::hint::black_box(offsets);
        (offsets, digest(pages.iter().map(|page| page.0)), wide.pop(), digest(bytes))
    });
}

#[test]
fn a_slice_of_bytes_is_written_to_until_it_is_full() {
    agrees_with_host([0, 12, 1234, 123_456, 12_345_678], |n: u32| {
        let mut bytes = [0u8; 8];
        let result = write!(&mut bytes[..], "n={n};");
        (bytes, result.map_err(|error| error.kind()))
    });
}
