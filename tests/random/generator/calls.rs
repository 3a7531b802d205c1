//! Functions, and the ways to call them: directly, by pointer, through `dyn`, and recursively.

use crate::heap::OWNERS_IN_A_FUNCTION;
use crate::scope::{Scope, ScopeKind, Variable};
use crate::types::{Type, U64};
use crate::writer::{Function, Writer};

impl Function {
    /// What follows `fn` or `Fn` in its type.
    fn signature(&self) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(Type::to_string).collect();
        format!("(bool, {}) -> {}", parameters.join(", "), self.result)
    }
}

impl Writer {
    /// Writes a function that later code may call.
    pub(crate) fn function(&mut self, tables: &[Variable]) {
        let name = self.name("function");
        let function = match self.functions.last().cloned() {
            // Only functions of one type can stand in for each other.
            Some(last) if self.chance(40) => Function { name, ..last },
            _ => Function {
                name,
                borrows: self.chance(30).then(|| self.any_type()),
                parameters: [vec![U64], self.some_types(0, 2)].concat(),
                result: self.any_type(),
            },
        };
        let kind = ScopeKind::Function(function.result.clone());
        let mut scope = Scope {
            kind,
            variables: tables.to_vec(),
            owners: vec![],
            loads: vec![],
            labels: vec![],
        };
        let names: Vec<_> = function.parameters.iter().map(|_| self.name("p")).collect();
        let mut parameters = String::from("armed: bool");
        for (name, ty) in names.iter().zip(&function.parameters) {
            parameters += &format!(", mut {name}: {ty}");
            scope.declare(name, ty.clone(), true);
        }
        if let Some(ty) = &function.borrows {
            parameters += &format!(", borrowed: &mut {ty}");
            scope.declare("(*borrowed)", ty.clone(), true);
        }

        let inline = self.pick(&["", "#[inline(never)] ", "#[inline(always)] "]);
        self.line(format!("{inline}fn {}({parameters}) -> {} {{", function.name, function.result));
        self.line(format!("let (mut trace, depth) = (0u64, {} % 4);", names[0]));
        (self.budget, self.owners) = (1, OWNERS_IN_A_FUNCTION);
        self.block(scope.clone(), 2);
        if self.chance(20) {
            self.recursion(&scope, &function);
        }
        let traced = self.unpack(&function.result, "trace");
        let computed = self.expression(&scope, &function.result, 1);
        self.line(format!("if trace % 3 == 0 {{ {computed} }} else {{ {traced} }}"));
        self.line("}");
        self.functions.push(function);
    }

    /// The low bits of the first parameter count down. A borrow may be passed on, or be of this frame.
    fn recursion(&mut self, scope: &Scope, function: &Function) {
        self.line("if depth > 0 {");
        for _ in 0..self.rng.u32(1..=2) {
            let mut arguments = String::from("armed, trace << 2 | depth - 1");
            for ty in &function.parameters[1..] {
                arguments += &format!(", {}", self.expression(scope, ty, 0));
            }
            if let Some(borrowed) = &function.borrows {
                let place =
                    self.pick(&scope.places(|place| place.mutable && place.ty == *borrowed));
                arguments += &format!(", &mut {}", self.place(scope, &place, 0));
            }
            let call = format!("{}({arguments})", function.name);
            // Through a closure, the function and the closure call each other.
            let call = if self.chance(30) { format!("through(&mut || {call})") } else { call };
            self.line(format!("trace = mix(trace, {call});"));
        }
        self.trace_variables(scope, scope.variables.len() - 1);
        self.line("}");
    }

    /// A call that borrows nothing and gives a `ty`.
    pub(crate) fn call(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<String> {
        let fits = |f: &&Function| f.result == *ty && f.borrows.is_none();
        let mut callable: Vec<_> = self.functions.iter().filter(fits).cloned().collect();
        let function = self.rng.choice(&callable)?.clone();
        callable
            .retain(|other| other.parameters == function.parameters && other.name != function.name);
        let (name, signature) = (&function.name, function.signature());
        let callee = match self.rng.choice(callable).map(|other| other.name) {
            Some(other) if self.rng.bool() => {
                format!("[{name} as fn{signature}, {other}][{} % 2]", self.index(scope, 0))
            }
            Some(other) if self.rng.bool() => {
                let condition = self.expression(scope, &Type::Bool, 0);
                format!("either::<dyn Fn{signature}>({condition}, &{name}, &{other})")
            }
            _ => name.clone(),
        };
        Some(format!("{callee}({})", self.arguments(scope, &function, depth)))
    }

    /// Calls one of two closures, which capture what they like, or a method of one of two values.
    pub(crate) fn dynamic_call(&mut self, scope: &Scope, ty: &Type, depth: u32) -> String {
        let condition = self.expression(scope, &Type::Bool, 0);
        if ty.is_integer() && self.rng.bool() {
            let [a, b] = [(); 2].map(|()| self.pick(&scope.places(|_| true)));
            let [a, b] = [a, b].map(|place| self.place(scope, &place, depth));
            return format!("(either::<dyn Hash>({condition}, &{a}, &{b}).hash() as {ty})");
        }
        let (name, parameter) = (self.name("x"), self.any_type());
        let mut inner = scope.clone();
        inner.declare(&name, parameter.clone(), false);
        let [a, b] = [(); 2].map(|()| self.expression(&inner, ty, depth));
        let argument = self.expression(scope, &parameter, 0);
        format!(
            "either::<dyn Fn({parameter}) -> {ty}>({condition}, &|{name}| {a}, &|{name}| {b})({argument})"
        )
    }

    pub(crate) fn borrowing_call(&mut self, scope: &Scope) -> Option<()> {
        let borrowing: Vec<_> = self.functions.iter().filter(|f| f.borrows.is_some()).collect();
        let function = self.rng.choice(borrowing)?.clone();
        let fitting = scope.places(|p| p.mutable && Some(&p.ty) == function.borrows.as_ref());
        let place = self.rng.choice(fitting)?;
        let (arguments, place) =
            (self.arguments(scope, &function, 1), self.place(scope, &place, 1));
        self.line(format!("trace = mix(trace, {}({arguments}, &mut {place}));", function.name));
        Some(())
    }

    /// All but the `&mut` argument.
    fn arguments(&mut self, scope: &Scope, function: &Function, depth: u32) -> String {
        let values = function.parameters.iter().map(|ty| self.expression(scope, ty, depth));
        values.fold("armed".into(), |so_far, value| format!("{so_far}, {value}"))
    }
}
