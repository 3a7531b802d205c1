//! A call-by-value interpreter.
//!
//! A term that keeps hundreds of bindings alive outgrows a work-item's heap or stack. That fails the
//! launch, with an error that says how to enlarge them.

use std::rc::Rc;

use crate::term::Term;

/// How many applications one evaluation may make.
const MAX_STEPS: u32 = 1000;
/// How deeply evaluations may nest.
pub(crate) const MAX_DEPTH: usize = 100;

/// Why an evaluation gave no number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stuck {
    TooLong,
    TooDeep,
    NotANumeral,
}

#[derive(Clone)]
enum Value<'t> {
    Closure(&'t Term, Environment<'t>),
    /// These two are given to a Church numeral, to see how often it applies the one to the other.
    Increment,
    Number(u32),
}

/// The arguments in scope, the innermost first. Closures share the outer ones.
type Environment<'t> = Option<Rc<Binding<'t>>>;

struct Binding<'t> {
    value: Value<'t>,
    outer: Environment<'t>,
}

/// The number for which the closed `term` is the Church numeral.
pub(crate) fn run(term: &Term) -> Result<u32, Stuck> {
    let mut machine = Machine { steps: 0 };
    let mut value = machine.evaluate(term, &None, 0)?;
    for argument in [Value::Increment, Value::Number(0)] {
        value = machine.apply(value, argument, 0)?;
    }
    if let Value::Number(number) = value { Ok(number) } else { Err(Stuck::NotANumeral) }
}

struct Machine {
    steps: u32,
}

impl Machine {
    fn evaluate<'t>(
        &mut self,
        term: &'t Term,
        scope: &Environment<'t>,
        depth: usize,
    ) -> Result<Value<'t>, Stuck> {
        match term {
            Term::Variable(distance) => {
                let mut bindings =
                    std::iter::successors(scope.as_deref(), |it| it.outer.as_deref());
                Ok(bindings.nth(*distance).expect("the term is closed").value.clone())
            }
            Term::Lambda(body) => Ok(Value::Closure(body, scope.clone())),
            Term::Apply(..) if depth == MAX_DEPTH => Err(Stuck::TooDeep),
            Term::Apply(function, argument) => {
                let function = self.evaluate(function, scope, depth + 1)?;
                let argument = self.evaluate(argument, scope, depth + 1)?;
                self.apply(function, argument, depth + 1)
            }
        }
    }

    fn apply<'t>(
        &mut self,
        function: Value<'t>,
        argument: Value<'t>,
        depth: usize,
    ) -> Result<Value<'t>, Stuck> {
        self.steps += 1;
        match (function, argument) {
            _ if self.steps > MAX_STEPS => Err(Stuck::TooLong),
            (Value::Closure(body, outer), value) => {
                self.evaluate(body, &Some(Rc::new(Binding { value, outer })), depth)
            }
            (Value::Increment, Value::Number(number)) => Ok(Value::Number(number + 1)),
            _ => Err(Stuck::NotANumeral),
        }
    }
}
