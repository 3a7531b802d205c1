//! From text such as `\f.\x.f (f x)` to terms. A variable is one letter, and `λ` may stand for `\`.

use std::iter::Peekable;
use std::vec;

use anyhow::{Context, Result, bail, ensure};

use crate::machine::{Term, TermId};

/// Keeps the parser's own recursion shallow.
const MAX_SYMBOLS: usize = 1000;

/// Adds the terms of `text` to `program`, and gives the whole one.
pub(crate) fn parse(text: &str, program: &mut Vec<Term>) -> Result<TermId> {
    let symbols: Vec<_> = (1..).zip(text.chars()).filter(|(_, c)| !c.is_whitespace()).collect();
    ensure!(symbols.len() <= MAX_SYMBOLS, "a term may have {MAX_SYMBOLS} symbols at most");
    let mut parser = Parser { symbols: symbols.into_iter().peekable(), bound: Vec::new(), program };
    let term = parser.applications()?;
    match parser.symbols.next() {
        Some((column, _)) => bail!("column {column}: `)` closes nothing"),
        None => Ok(term),
    }
}

pub(crate) fn add(program: &mut Vec<Term>, term: Term) -> Result<TermId> {
    program.push(term);
    TermId::try_from(program.len() - 1).context("the program has too many terms")
}

struct Parser<'p> {
    /// Each with its column.
    symbols: Peekable<vec::IntoIter<(usize, char)>>,
    /// The variables in scope, the innermost last.
    bound: Vec<char>,
    program: &'p mut Vec<Term>,
}

impl Parser<'_> {
    fn applications(&mut self) -> Result<TermId> {
        let mut term = self.operand()?;
        while self.symbols.peek().is_some_and(|&(_, symbol)| symbol != ')') {
            let argument = self.operand()?;
            term = add(self.program, Term::Apply(term, argument))?;
        }
        Ok(term)
    }

    fn operand(&mut self) -> Result<TermId> {
        match self.expect("a term", |c| "(\\λ".contains(c) || c.is_ascii_alphabetic())? {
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
                add(self.program, Term::Lambda(body))
            }
            (column, name) => match self.bound.iter().rev().position(|&bound| bound == name) {
                Some(distance) => add(self.program, Term::Variable(distance as u16)),
                None => bail!("column {column}: nothing binds `{name}`"),
            },
        }
    }

    fn expect(&mut self, what: &str, fits: impl Fn(char) -> bool) -> Result<(usize, char)> {
        match self.symbols.next() {
            Some((column, symbol)) if fits(symbol) => Ok((column, symbol)),
            Some((column, symbol)) => bail!("column {column}: expected {what}, found `{symbol}`"),
            None => bail!("expected {what} at the end"),
        }
    }
}
