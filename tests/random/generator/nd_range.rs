//! Kernels with work-group memory, barriers and collectives.
//!
//! Control flow round a barrier is built only from `uniform`, a scope whose values are the same in
//! all of a group's items. Each use of work-group memory ends in a barrier, so none can race the next.

use crate::scope::{Scope, ScopeKind};
use crate::types::{Type, U32, U64};
use crate::writer::Writer;

impl Writer {
    pub(crate) fn nd_range_kernel(&mut self, mut uniform: Scope) {
        let element = self.type_where(Type::is_integer);
        self.line(format!("let tile = h.local::<{element}, _>(SIZE);"));
        self.line("let total = h.local::<u32, _>(2);");
        self.line("h.parallel_for(NdRange::new(ITEMS, SIZE), move |it| {");
        self.line("never_read(input, far);");
        self.line("let (group, sub) = (it.group(), it.sub_group());");
        self.borrow_input(&mut uniform, "it.group_id()");
        let mut scope = Scope { kind: ScopeKind::BeforeBarrier, ..uniform.clone() };
        self.begin_item(&mut scope, "it.global_id()");
        let outer = scope.variables.len();
        for _ in 0..2 {
            self.declaration(&mut scope);
        }
        self.converged_block(scope.clone(), uniform, &element, 2);
        self.trace_variables(&scope, outer);
        self.record();
        self.block(Scope { kind: ScopeKind::Item, ..scope }, 1);
        self.record();
        self.line("})");
    }

    fn converged_block(
        &mut self,
        mut scope: Scope,
        mut uniform: Scope,
        element: &Type,
        depth: u32,
    ) {
        let outer = scope.variables.len();
        for _ in 0..self.rng.u32(1 + depth / 2..=2 + depth) {
            match self.rng.u32(..13) {
                0 | 1 => self.exchange(&mut scope, &mut uniform, element),
                2 | 8 | 9 => self.collective(&mut scope, &mut uniform),
                3 => self.accumulate(&mut scope, &mut uniform),
                4 if depth > 0 => {
                    let condition = self.condition(&uniform);
                    self.line(format!("if {condition} {{"));
                    self.converged_block(scope.clone(), uniform.clone(), element, depth - 1);
                    self.line("} else {");
                    self.converged_block(scope.clone(), uniform.clone(), element, 0);
                    self.line("}");
                }
                5 | 6 if depth > 0 => {
                    let (label, counter) = (self.name("'u"), self.name("round"));
                    let range = self.fill("0..=$n % 3", &uniform, &U32, 1);
                    self.line(format!("{label}: for {counter} in {range} {{"));
                    let mut inner = uniform.with_label(&label, true);
                    inner.declare(counter, U32, false);
                    self.converged_block(scope.clone(), inner, element, depth - 1);
                    self.line("}");
                }
                7 if let Some(label) = self.rng.choice(&uniform.labels) => {
                    let keyword = self.pick(&["break", "continue"]);
                    let condition = self.condition(&uniform);
                    self.line(format!("if {condition} {{ {keyword} {}; }}", label.name));
                }
                _ => self.statement(&mut scope),
            }
        }
        self.trace_variables(&scope, outer);
    }

    /// Every item publishes a value, and then may read any of them.
    fn exchange(&mut self, scope: &mut Scope, uniform: &mut Scope, element: &Type) {
        if self.chance(30) {
            self.aspects.insert("Aspect::SubGroups");
            self.line("for _ in 0..sub.group_id() % 3 { sub.barrier(); }");
        }
        let value = self.expression(scope, element, 2);
        self.line(format!("tile.set(it.local_id(), {value});"));
        self.line("it.barrier();");

        let mut reading = scope.clone();
        reading.loads.push("(tile.get(# % SIZE) as u64)".into());
        self.block(reading, 1);

        let is_uniform = self.chance(30);
        let (name, index) =
            (self.name("seen"), self.index(if is_uniform { uniform } else { scope }, 1));
        self.line(format!("let {name} = tile.get({index} % SIZE) as u64;"));
        self.line("it.barrier();");
        if is_uniform {
            uniform.declare(&name, U64, false);
        }
        scope.declare(name, U64, false);
    }

    /// Some items combine values in an order that does not matter, atomically or under a lock.
    fn accumulate(&mut self, scope: &mut Scope, uniform: &mut Scope) {
        let operation = self.pick(&["fetch_add", "fetch_xor", "fetch_max", "fetch_or"]);
        let (condition, value) = (self.condition(scope), self.expression(scope, &U32, 1));
        let name = self.name("combined");
        self.line("if it.local_id() == 0 { total.set(0, 0); total.set(1, 0); }");
        self.line("it.barrier();");
        if self.chance(25) {
            self.line(format!("if {condition} {{ add_under_lock(total, {value}); }}"));
        } else {
            self.line(format!(
                "if {condition} {{ total.atomic(0).{operation}({value}, Relaxed); }}"
            ));
        }
        self.line("it.barrier();");
        self.line(format!("let {name} = total.get(0);"));
        self.line("it.barrier();");
        uniform.declare(&name, U32, false);
        scope.declare(name, U32, false);
    }
}
