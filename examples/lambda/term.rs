//! Terms of the lambda calculus.

pub(crate) enum Term {
    /// The argument of the function that is so many others out from here.
    Variable(usize),
    /// A function with this body.
    Lambda(Box<Term>),
    Apply(Box<Term>, Box<Term>),
}

impl Term {
    pub(crate) fn lambda(body: Self) -> Self {
        Self::Lambda(Box::new(body))
    }

    pub(crate) fn apply(self, argument: Self) -> Self {
        Self::Apply(Box::new(self), Box::new(argument))
    }

    /// The Church numeral `\f.\x.f (f ... x)`.
    pub(crate) fn numeral(n: usize) -> Self {
        let body = (0..n).fold(Self::Variable(0), |inner, _| Self::Variable(1).apply(inner));
        Self::lambda(Self::lambda(body))
    }
}
