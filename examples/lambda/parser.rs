//! From text such as `\f.\x.f (f x)` to terms. A variable is one letter, and `λ` may stand for `\`.

use std::iter::Peekable;
use std::{fmt, vec};

use crate::term::Term;

/// Keeps the recursion shallow: the parser's own, and that which drops a term.
const MAX_SYMBOLS: usize = 200;

/// What is wrong with a text, and at which column.
#[derive(Debug)]
pub(crate) enum Error {
    TooLong,
    Unopened(usize),
    Unbound(usize, char),
    Expected(&'static str, Option<(usize, char)>),
}

pub(crate) fn parse(text: &[char]) -> Result<Term, Error> {
    let symbols: Vec<_> =
        (1..).zip(text.iter().copied()).filter(|(_, c)| !c.is_whitespace()).collect();
    if symbols.len() > MAX_SYMBOLS {
        return Err(Error::TooLong);
    }
    let mut parser = Parser { symbols: symbols.into_iter().peekable(), bound: Vec::new() };
    let term = parser.applications()?;
    match parser.symbols.next() {
        Some((column, _)) => Err(Error::Unopened(column)),
        None => Ok(term),
    }
}

struct Parser {
    /// Each with its column.
    symbols: Peekable<vec::IntoIter<(usize, char)>>,
    /// The variables in scope, the innermost last.
    bound: Vec<char>,
}

impl Parser {
    fn applications(&mut self) -> Result<Term, Error> {
        let mut term = self.operand()?;
        while self.symbols.peek().is_some_and(|&(_, symbol)| symbol != ')') {
            term = term.apply(self.operand()?);
        }
        Ok(term)
    }

    fn operand(&mut self) -> Result<Term, Error> {
        match self.expect("a term", |c| matches!(c, '(' | '\\' | 'λ') || c.is_ascii_alphabetic())?
        {
            (_, '(') => {
                let term = self.applications()?;
                self.expect("`)`", |c| c == ')').map(|_| term)
            }
            (_, '\\' | 'λ') => {
                let (_, name) = self.expect("a letter", |c| c.is_ascii_alphabetic())?;
                self.expect("`.`", |c| c == '.')?;
                self.bound.push(name);
                let body = self.applications()?;
                self.bound.pop();
                Ok(Term::lambda(body))
            }
            (column, name) => {
                let distance = self.bound.iter().rev().position(|&bound| bound == name);
                distance.map(Term::Variable).ok_or(Error::Unbound(column, name))
            }
        }
    }

    fn expect(
        &mut self,
        what: &'static str,
        fits: impl Fn(char) -> bool,
    ) -> Result<(usize, char), Error> {
        let found = self.symbols.next();
        found.filter(|&(_, symbol)| fits(symbol)).ok_or(Error::Expected(what, found))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => write!(f, "a term may have {MAX_SYMBOLS} symbols at most"),
            Self::Unopened(column) => write!(f, "column {column}: `)` closes nothing"),
            Self::Unbound(column, name) => write!(f, "column {column}: nothing binds `{name}`"),
            Self::Expected(what, Some((column, symbol))) => {
                write!(f, "column {column}: expected {what}, found `{symbol}`")
            }
            Self::Expected(what, None) => write!(f, "expected {what} at the end"),
        }
    }
}

impl std::error::Error for Error {}
