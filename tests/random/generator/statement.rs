//! Random statements and control flow.

use crate::scope::{Scope, ScopeKind};
use crate::types::{Type, U32, variant};
use crate::writer::Writer;

/// The columns of `output`.
pub(crate) const COLUMNS: usize = 8;

/// Templates as for expressions, which panic for some operands: overflow only in a debug build.
const FALLIBLE: &[&str] = &[
    "trace = mix(trace, $a / ($b & 1));",
    "trace = mix(trace, $a % ($b & 3));",
    "trace = mix(trace, $a * $b);",
    "trace = mix(trace, $a - $b);",
    "trace = mix(trace, $a << $n % 100);",
    "trace = mix(trace, [$a, $b, $c][$n as usize % 5]);",
    "trace = mix(trace, $a.checked_add($b).unwrap());",
    "assert!($a < $b, \"not below, with {} and {}\", $c, $n);",
    "if $a & 1 == 0 { panic!(\"found {} here\", $b); }",
];

/// Templates for what takes a driver long to compile.
const COSTLY: &[&str] = &[
    "trace = mix(trace, scattered([$a, $b], $n));",
    "trace = mix(trace, written(format_args!(\"{} {:#06x}\", $a, $b)));",
];

impl Writer {
    /// Some statements, after which the variables that they declared go into the trace.
    pub(crate) fn block(&mut self, mut scope: Scope, most: u32) {
        let outer = scope.variables.len();
        for _ in 0..self.rng.u32(most.div_ceil(2)..=most) {
            self.statement(&mut scope);
        }
        self.trace_variables(&scope, outer);
    }

    pub(crate) fn trace_variables(&mut self, scope: &Scope, from: usize) {
        for variable in &scope.variables[from..] {
            self.line(format!("trace = mix(trace, {});", variable.name));
        }
        self.trace_owners(scope, from);
    }

    /// Adds the trace to the output.
    pub(crate) fn record(&mut self) {
        let column = self.rng.usize(..COLUMNS);
        self.line(format!("output.update([row, {column}], |x| *x = mix(*x, trace));"));
    }

    pub(crate) fn declaration(&mut self, scope: &mut Scope) {
        if self.allocates && scope.owners.is_empty() && self.declare_owner(scope).is_some() {
            return;
        }
        let (name, ty) = (self.name("v"), self.any_type());
        let value = self.expression(scope, &ty, 2);
        self.line(format!("let mut {name}: {ty} = {value};"));
        scope.declare(name, ty, true);
    }

    pub(crate) fn statement(&mut self, scope: &mut Scope) {
        if matches!(scope.kind, ScopeKind::Group(_)) && self.chance(45) {
            return self.group_statement(scope);
        }
        if self.budget > 0 && self.chance(45) {
            self.budget -= 1;
            return match self.rng.u32(..10) {
                0..3 => self.branch(scope),
                3 => self.integer_match(scope),
                4 | 5 => self.enum_match(scope).unwrap_or_else(|| self.integer_match(scope)),
                _ => self.labelled(scope),
            };
        }
        if self.heap_statement(scope).is_some() {
            return;
        }
        let written = match self.rng.u32(..20) {
            0..6 => self.assignment(scope),
            6 | 7 => self.write_through_reference(scope),
            8 | 9 => self.borrowing_call(scope),
            10..14 => self.jump(scope),
            14 => self.early_return(scope),
            15 | 16 => self.panics.then(|| self.fallible(scope)),
            17 => (!matches!(scope.kind, ScopeKind::Function(_))).then(|| self.record()),
            18 => (matches!(scope.kind, ScopeKind::Item) && self.chance(15))
                .then(|| self.costly(scope)),
            _ => None,
        };
        written.unwrap_or_else(|| self.declaration(scope));
    }

    fn assignment(&mut self, scope: &Scope) -> Option<()> {
        let place = self.rng.choice(scope.places(|place| place.mutable))?;
        let (target, value) = (self.place(scope, &place, 1), self.expression(scope, &place.ty, 2));
        self.line(format!("{target} = {value};"));
        Some(())
    }

    fn write_through_reference(&mut self, scope: &Scope) -> Option<()> {
        let first = self.rng.choice(scope.places(|place| place.mutable))?;
        let second = self.pick(&scope.places(|place| place.mutable && place.ty == first.ty));
        let (a, b) = (self.place(scope, &first, 1), self.place(scope, &second, 1));
        let (value, condition) = (self.expression(scope, &first.ty, 1), self.condition(scope));
        self.line("{");
        self.line(format!("let value = {value};"));
        self.line(format!("let chosen = if {condition} {{ &mut {a} }} else {{ &mut {b} }};"));
        self.line("trace = mix(trace, core::mem::replace(chosen, value));");
        self.line("}");
        Some(())
    }

    fn fallible(&mut self, scope: &Scope) {
        let (template, ty) = (self.pick(FALLIBLE), self.type_where(Type::is_integer));
        let statement = self.fill(template, scope, &ty, 0);
        self.line(format!("if armed {{ {statement} }}"));
    }

    fn costly(&mut self, scope: &Scope) {
        let (template, ty) = (self.pick(COSTLY), self.type_where(Type::is_integer));
        let statement = self.fill(template, scope, &ty, 0);
        self.line(statement);
    }

    fn jump(&mut self, scope: &Scope) -> Option<()> {
        let label = self.rng.choice(&scope.labels)?;
        let keyword = if label.is_loop && self.rng.bool() { "continue" } else { "break" };
        let condition = self.condition(scope);
        self.line(format!("if {condition} {{ {keyword} {}; }}", label.name));
        Some(())
    }

    fn early_return(&mut self, scope: &Scope) -> Option<()> {
        if matches!(scope.kind, ScopeKind::BeforeBarrier) {
            return None;
        }
        // Two conditions, so that most items go on to the code below.
        let (first, second) = (self.condition(scope), self.condition(scope));
        self.line(format!("if {first} && {second} {{"));
        if let ScopeKind::Function(result) = &scope.kind {
            let value = self.expression(scope, result, 1);
            self.line(format!("return {value};"));
        } else {
            self.record();
            self.line("return;");
        }
        self.line("}");
        Some(())
    }

    fn branch(&mut self, scope: &Scope) {
        let condition = self.condition(scope);
        self.line(format!("if {condition} {{"));
        self.block(scope.clone(), 3);
        if self.rng.bool() {
            self.line("} else {");
            self.block(scope.clone(), 2);
        }
        self.line("}");
    }

    fn integer_match(&mut self, scope: &Scope) {
        let index = self.index(scope, 1);
        self.line(format!("match {index} % 8 {{"));
        let patterns: &[&[&str]] = &[&["0", "1", "2", "_"], &["0 | 5", "1..=3", "_"], &["6", "_"]];
        for pattern in self.pick(patterns) {
            self.line(format!("{pattern} => {{"));
            self.block(scope.clone(), 2);
            self.line("}");
        }
        self.line("}");
    }

    fn enum_match(&mut self, scope: &Scope) -> Option<()> {
        let place = self.rng.choice(scope.places(|place| place.ty.variants().is_some()))?;
        let value = self.place(scope, &place, 1);
        self.line(format!("match {value} {{"));
        for (path, fields) in place.ty.variants()? {
            let mut inner = scope.clone();
            let bindings: Vec<_> = fields.iter().map(|_| self.name("b")).collect();
            bindings.iter().zip(fields).for_each(|(name, ty)| inner.declare(name, ty, false));
            self.line(format!("{} => {{", variant(&path, bindings)));
            self.trace_variables(&inner, scope.variables.len());
            self.block(inner, 2);
            self.line("}");
        }
        self.line("}");
        Some(())
    }

    /// A loop of at most a few rounds, or a block that can be left.
    fn labelled(&mut self, scope: &Scope) {
        let (label, counter) = (self.name("'l"), self.name("i"));
        let mut inner = scope.with_label(&label, true);
        let arrays = scope.places(|place| matches!(place.ty, Type::Array(..)));
        match (self.rng.u32(..8), self.rng.choice(&arrays)) {
            (0, _) => {
                inner = scope.with_label(&label, false);
                self.line(format!("{label}: {{"));
            }
            (1 | 2, _) => {
                let condition = self.condition(scope);
                let head =
                    if self.rng.bool() { "loop".into() } else { format!("while {condition}") };
                self.line(format!("let mut {counter} = 0u32;"));
                self.line(format!("{label}: {head} {{"));
                self.line(format!("{counter} += 1;"));
                let limit = self.fill("$n % 5", scope, &U32, 0);
                self.line(format!("if {counter} > {limit} {{ break {label}; }}"));
                inner.declare(counter, U32, false);
            }
            (3, Some(array)) if let Type::Array(element, _) = &array.ty => {
                let array = self.place(scope, array, 1);
                self.line(format!("{label}: for {counter} in {array} {{"));
                inner.declare(counter, (**element).clone(), false);
            }
            _ => {
                let ranges =
                    ["0..$n % 5", "(1..=$n % 4).rev()", "($n % 3..7).step_by(2)", "0..3u32"];
                let range = self.pick(&ranges);
                let range = self.fill(range, scope, &U32, 1);
                self.line(format!("{label}: for {counter} in {range} {{"));
                inner.declare(counter, U32, false);
            }
        }
        self.block(inner, 3);
        self.line("}");
    }
}
