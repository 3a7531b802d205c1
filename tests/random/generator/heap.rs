//! Values on the heap: collections, boxes and temporaries.
//!
//! An element has at most 48 bytes, and a collection is cut to 8 after each change, so it takes about 1 KiB.
//! A kernel has three. A function has one, of scalars, in each of at most eight frames. So a work-item stays
//! within 8 KiB.

use crate::scope::{Owner, Scope, ScopeKind};
use crate::types::{Type, U32};
use crate::writer::Writer;

pub(crate) const OWNERS_IN_A_KERNEL: u32 = 3;
pub(crate) const OWNERS_IN_A_FUNCTION: u32 = 1;
const MAX_ELEMENT_SCALARS: usize = 3;

/// A type that owns memory, as templates in which `$v` is the variable and `$T` the element type.
pub(crate) struct Kind {
    /// This and `changes` may use the element `x`, the `usize` `n`, and `trace`.
    new: &'static str,
    changes: &'static [&'static str],
    contents: Contents,
    /// Whether item loops could share it.
    is_sync: bool,
}

enum Contents {
    /// `*$v` is a place of the element type.
    One { is_mutable: bool },
    /// An iterator over the elements or their hashes, and a statement that leaves at most 8.
    Many { values: &'static str, cut: &'static str },
}

const VEC: Kind = Kind {
    new: "vec![x; n % 4]",
    changes: &[
        "$v.push(x)",
        "$v.push(x)",
        "trace = mix(trace, $v.pop())",
        "$v.insert(n % ($v.len() + 1), x)",
        "if n % 8 < $v.len() { trace = mix(trace, $v.remove(n % 8)); }",
        "$v.extend_from_slice(&[x; 4][n % 4..])",
        "$v.resize(n % 12, x)",
        "$v.retain(|it| it.digest() % 3 != n as u64 % 3)",
        "$v.dedup_by_key(|it| it.digest())",
        "trace = $v.drain(n % ($v.len() + 1)..).fold(trace, mix)",
        "$v = $v.split_off(n % ($v.len() + 1))",
        "$v = $v.iter().rev().copied().filter(|it| it.digest() % 4 != 1).chain([x]).collect()",
        "$v = $v.clone().into_boxed_slice().into_vec()",
        "$v.shrink_to_fit()",
        "$v.reserve_exact(n % 5)",
        "if armed { trace = mix(trace, $v[n % 9]); }",
    ],
    contents: Contents::Many { values: "$v.iter().copied()", cut: "$v.truncate(8)" },
    is_sync: true,
};

const DEQUE: Kind = Kind {
    new: "VecDeque::from([x; 2])",
    changes: &[
        "$v.push_back(x)",
        "$v.push_front(x)",
        "trace = mix(trace, $v.pop_front())",
        "$v.insert(n % ($v.len() + 1), x)",
        "trace = mix(trace, $v.swap_remove_back(n % 8))",
        "$v.rotate_left(n % ($v.len() + 1))",
        "$v.extend([x; 3])",
    ],
    contents: Contents::Many { values: "$v.iter().copied()", cut: "$v.truncate(8)" },
    is_sync: true,
};

const STRING: Kind = Kind {
    new: "String::from([\"\", \"ab\", \"é→\"][n % 3])",
    changes: &[
        "$v.push(letter(x))",
        "$v.insert(0, letter(x))",
        "$v.push_str(&\"heap\"[n % 5..])",
        "trace = mix(trace, $v.pop().map(u32::from))",
        "$v = $v.to_ascii_uppercase() + \"!\"",
        "$v = $v.chars().rev().collect()",
        "$v.push_str(&(n as u16).to_string())",
    ],
    contents: Contents::Many { values: "$v.bytes()", cut: "while $v.len() > 8 { $v.pop(); }" },
    is_sync: true,
};

const BOX: Kind = Kind {
    new: "Box::new(x)",
    changes: &[
        "$v = Box::new(x)",
        "$v = $v.clone()",
        "trace = mix(trace, *core::mem::replace(&mut $v, x.into()))",
    ],
    contents: Contents::One { is_mutable: true },
    is_sync: true,
};

const RC: Kind = Kind {
    new: "Rc::new(x)",
    changes: &[
        "let old = (n % 2 == 0).then(|| $v.clone()); *Rc::make_mut(&mut $v) = x; \
         trace = mix(trace, old.map(|it| *it))",
        "let weak = Rc::downgrade(&$v); if n % 2 == 0 { $v = Rc::new(x); } \
         trace = mix(trace, weak.upgrade().map(|it| *it))",
    ],
    contents: Contents::One { is_mutable: false },
    is_sync: false,
};

/// Pointers into the heap, and to tables of methods, that are themselves on the heap.
const OBJECTS: Kind = Kind {
    new: "vec![Box::new(x) as Box<dyn Hash>]",
    changes: &[
        "$v.push(Box::new(x))",
        "$v.insert(0, Box::new(n as u16))",
        "if n % 8 < $v.len() { trace = mix(trace, (*$v.swap_remove(n % 8)).hash()); }",
    ],
    contents: Contents::Many { values: "$v.iter().map(|it| (**it).hash())", cut: "$v.truncate(8)" },
    is_sync: false,
};

const LIST: Kind = Kind {
    new: "LinkedList::from([x])",
    changes: &["$v.push_back(x)", "$v.push_front(x)", "trace = mix(trace, $v.pop_front())"],
    contents: Contents::Many {
        values: "$v.iter().copied()",
        cut: "if $v.len() > 8 { $v.pop_back(); }",
    },
    is_sync: true,
};

const PRIORITIES: Kind = Kind {
    new: "BinaryHeap::from([x.digest()])",
    changes: &["$v.push(x.digest() ^ n as u64)", "trace = mix(trace, $v.pop())"],
    contents: Contents::Many { values: "$v.iter().copied()", cut: "if $v.len() > 8 { $v.pop(); }" },
    is_sync: true,
};

const KINDS: &[&Kind] =
    &[&VEC, &VEC, &VEC, &VEC, &DEQUE, &STRING, &BOX, &BOX, &RC, &OBJECTS, &LIST, &PRIORITIES];

/// Expressions of any type, whose memory is freed at once. The compiler may turn it into a variable.
const TEMPORARIES: &[&str] = &[
    "(*Box::new($a))",
    "(*Rc::new($a).clone())",
    "vec![$a, $b][$n as usize % 2]",
    "(*vec![&$a, &$b][$n as usize % 2])",
    "boxed_closure($a, $b, $n)()",
];

impl Writer {
    /// Declares or changes a variable that owns memory, if this kernel has those.
    pub(crate) fn heap_statement(&mut self, scope: &mut Scope) -> Option<()> {
        if !self.allocates || self.chance(55) {
            return None;
        }
        match self.rng.choice(scope.owners.iter().filter(|it| it.mutable).collect::<Vec<_>>()) {
            Some(owner) if self.owners == 0 || self.chance(75) => self.change(scope, owner),
            _ => self.declare_owner(scope)?,
        }
        Some(())
    }

    pub(crate) fn declare_owner(&mut self, scope: &mut Scope) -> Option<()> {
        self.owners = self.owners.checked_sub(1)?;
        let most =
            if matches!(scope.kind, ScopeKind::Function(_)) { 1 } else { MAX_ELEMENT_SCALARS };
        let is_shared = matches!(scope.kind, ScopeKind::Group(_));
        let kinds: Vec<_> = KINDS.iter().copied().filter(|it| it.is_sync || !is_shared).collect();
        let (name, kind) = (self.name("owner"), self.pick(&kinds));
        let element = self.type_where(|ty| ty.scalars() <= most);
        let operands = self.operands(scope, &element);
        self.line(format!("let mut {name} = {{ {operands} {} }};", kind.new));

        let variable = scope.variables.len();
        match kind.contents {
            Contents::One { is_mutable } => {
                scope.declare(format!("(*{name})"), element.clone(), is_mutable)
            }
            Contents::Many { values, .. } => {
                scope.declare(format!("({name}.len() as u32)"), U32, false);
                scope.loads.push(format!("{}.nth(# % 8).digest()", values.replace("$v", &name)));
            }
        }
        scope.owners.push(Owner { name, kind, element, variable, mutable: true });
        Some(())
    }

    fn change(&mut self, scope: &Scope, owner: &Owner) {
        let (operands, change) =
            (self.operands(scope, &owner.element), self.pick(owner.kind.changes));
        let cut = if let Contents::Many { cut, .. } = owner.kind.contents { cut } else { "" };
        self.line(format!("{{ {operands} {change}; {cut}; }}").replace("$v", &owner.name));
    }

    /// They come first, since they may read the owner.
    fn operands(&mut self, scope: &Scope, element: &Type) -> String {
        self.fill("let (x, n): ($T, _) = ($a, $n as usize);", scope, element, 1)
    }

    /// Adds to the trace the elements of each collection that was declared with the variables `from` on.
    pub(crate) fn trace_owners(&mut self, scope: &Scope, from: usize) {
        for Owner { name, kind, .. } in scope.owners.iter().filter(|it| it.variable >= from) {
            if let Contents::Many { values, .. } = kind.contents {
                self.line(format!("trace = {}.fold(trace, mix);", values.replace("$v", name)));
            }
        }
    }

    pub(crate) fn temporary(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<String> {
        (self.allocates && self.chance(20)).then(|| {
            let template = self.pick(TEMPORARIES);
            self.fill(template, scope, ty, depth)
        })
    }
}
