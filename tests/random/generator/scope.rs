//! What the code at one point of a kernel may read, write and jump to.

use crate::heap::Kind;
use crate::types::Type;

#[derive(Clone)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) mutable: bool,
}

/// A variable that owns memory on the heap.
#[derive(Clone)]
pub(crate) struct Owner {
    pub(crate) name: String,
    pub(crate) kind: &'static Kind,
    pub(crate) element: Type,
    /// The index of the [`Variable`] that stands for its contents or its length.
    pub(crate) variable: usize,
    pub(crate) mutable: bool,
}

#[derive(Clone)]
pub(crate) enum Step {
    Field(usize),
    /// Any element of an array of this length.
    Element(usize),
}

/// A variable or a part of one.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) root: String,
    pub(crate) steps: Vec<Step>,
    pub(crate) ty: Type,
    pub(crate) mutable: bool,
}

#[derive(Clone)]
pub(crate) struct Label {
    pub(crate) name: String,
    pub(crate) is_loop: bool,
}

#[derive(Clone)]
pub(crate) enum ScopeKind {
    /// The body of a function that returns this type.
    Function(Type),
    /// One work-item, which may return.
    Item,
    /// One work-item with a barrier ahead of it.
    BeforeBarrier,
    /// The group scope of a hierarchical kernel, which has a private variable of this type.
    Group(Type),
}

/// Every scope also has `armed`, which allows a panic, and `trace`, a hash of the values so far.
/// Outside functions there is `row`, the row of `output` that this code alone may write.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) kind: ScopeKind,
    pub(crate) variables: Vec<Variable>,
    pub(crate) owners: Vec<Owner>,
    /// Expressions of type `u64` that read memory, with `#` where any `usize` may go.
    pub(crate) loads: Vec<String>,
    pub(crate) labels: Vec<Label>,
}

impl Scope {
    pub(crate) fn declare(&mut self, name: impl Into<String>, ty: Type, mutable: bool) {
        self.variables.push(Variable { name: name.into(), ty, mutable });
    }

    pub(crate) fn with_label(&self, name: &str, is_loop: bool) -> Self {
        let mut inner = self.clone();
        inner.labels.push(Label { name: name.into(), is_loop });
        inner
    }

    /// Those of the newest variable come first.
    pub(crate) fn places(&self, fits: impl Fn(&Place) -> bool) -> Vec<Place> {
        let whole =
            |Variable { name, ty, mutable }| Place { root: name, steps: vec![], ty, mutable };
        let mut pending: Vec<_> = self.variables.iter().cloned().map(whole).collect();
        let mut places = Vec::new();
        while let Some(place) = pending.pop() {
            let part = |step, ty: &Type| Place {
                steps: [&place.steps[..], &[step]].concat(),
                ty: ty.clone(),
                ..place.clone()
            };
            match &place.ty {
                Type::Tuple(fields) | Type::Struct { fields, .. } => {
                    pending
                        .extend(fields.iter().enumerate().map(|(i, ty)| part(Step::Field(i), ty)));
                }
                Type::Array(element, len) => pending.push(part(Step::Element(*len), element)),
                _ => {}
            }
            places.push(place);
        }
        places.retain(fits);
        places
    }
}
