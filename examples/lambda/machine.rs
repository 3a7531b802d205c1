//! A call-by-value interpreter. It has no heap, so a work-item can run one of its own.

/// How many arguments one evaluation may bind. Nothing is freed, so this also ends any endless loop.
const CELLS: usize = 400;
/// How deeply evaluations may nest.
pub(crate) const MAX_DEPTH: usize = 100;

/// The place of a [`Term`] in a program.
pub(crate) type TermId = u16;

#[derive(Clone, Copy)]
pub(crate) enum Term {
    /// The argument of the function that is so many others out from here.
    Variable(u16),
    /// A function with this body.
    Lambda(TermId),
    Apply(TermId, TermId),
}

/// Why an evaluation gave no number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stuck {
    OutOfMemory,
    TooDeep,
    NotANumeral,
}

/// The cell of the innermost argument. Each cell names the next one out.
type Environment = u16;

#[derive(Clone, Copy)]
enum Value {
    Closure(TermId, Environment),
    /// These two are given to a Church numeral, to see how often it applies the one to the other.
    Increment,
    Number(u32),
}

struct Machine<'p> {
    program: &'p [Term],
    cells: [(Value, Environment); CELLS],
    used: u16,
}

/// The number for which the closed term `root` is the Church numeral.
pub(crate) fn run(program: &[Term], root: TermId) -> Result<u32, Stuck> {
    let mut machine = Machine { program, cells: [(Value::Increment, 0); CELLS], used: 0 };
    let mut value = machine.evaluate(root, 0, 0)?;
    for argument in [Value::Increment, Value::Number(0)] {
        value = machine.apply(value, argument, 0)?;
    }
    if let Value::Number(number) = value { Ok(number) } else { Err(Stuck::NotANumeral) }
}

impl Machine<'_> {
    fn evaluate(&mut self, term: TermId, scope: Environment, depth: usize) -> Result<Value, Stuck> {
        match self.program[usize::from(term)] {
            Term::Variable(distance) => {
                let cell = (0..distance).fold(scope, |cell, _| self.cells[usize::from(cell)].1);
                Ok(self.cells[usize::from(cell)].0)
            }
            Term::Lambda(body) => Ok(Value::Closure(body, scope)),
            Term::Apply(..) if depth == MAX_DEPTH => Err(Stuck::TooDeep),
            Term::Apply(function, argument) => {
                let function = self.evaluate(function, scope, depth + 1)?;
                let argument = self.evaluate(argument, scope, depth + 1)?;
                self.apply(function, argument, depth + 1)
            }
        }
    }

    fn apply(&mut self, function: Value, argument: Value, depth: usize) -> Result<Value, Stuck> {
        match (function, argument) {
            (Value::Closure(body, outer), _) => {
                let cell = self.used;
                *self.cells.get_mut(usize::from(cell)).ok_or(Stuck::OutOfMemory)? =
                    (argument, outer);
                self.used += 1;
                self.evaluate(body, cell, depth)
            }
            (Value::Increment, Value::Number(number)) => Ok(Value::Number(number + 1)),
            _ => Err(Stuck::NotANumeral),
        }
    }
}
