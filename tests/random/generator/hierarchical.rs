//! Hierarchical kernels.
//!
//! An item loop reads one of two work-group arrays and writes the other, at its physical id only.
//! It changes `counter` with a single kind of operation whose order does not matter.

use crate::scope::{Scope, ScopeKind};
use crate::types::{Type, U32, U64};
use crate::writer::Writer;

const ARRAYS: [&str; 2] = ["left", "right"];

fn load_from(array: &str) -> String {
    format!("{array}.get(# % SIZE)")
}

impl Writer {
    pub(crate) fn hierarchical_kernel(&mut self, mut scope: Scope) {
        let private = self.any_type();
        self.line("h.parallel_for_work_group(GROUPS, SIZE, move |g| {");
        self.line("never_read(input, far);");
        self.line("let row = ITEMS + g.group_id();");
        self.line("let armed = g.group_id() * SIZE == victim;");
        self.line("let mut trace = 0u64;");
        self.borrow_input(&mut scope, "g.group_id()");
        let initial = self.expression(&scope, &private, 1);
        self.line(format!("let mine = g.private({initial});"));
        self.line("let counter = AtomicU32::new(0);");
        self.line("let (mut left, mut right) = (g.local::<u64, SIZE>(), g.local::<u64, SIZE>());");
        self.line("g.parallel_for_work_item(|it| {");
        self.line("left.set(it.local_id(), input[it.global_id()][0]);");
        self.line("right.set(it.local_id(), input[it.global_id()][2]);");
        self.line("});");

        scope.kind = ScopeKind::Group(private);
        scope.loads.extend(ARRAYS.map(load_from));
        let outer = scope.variables.len();
        self.declaration(&mut scope);
        self.block(scope.clone(), 5);
        self.trace_variables(&scope, outer);
        self.line("trace = mix(trace, counter.load(Relaxed));");
        self.record();

        self.line("g.parallel_for_work_item(|it| {");
        self.line("let (row, i) = (it.global_id(), it.local_id());");
        self.line("let trace = mix(mix(left.get(i), right.get(i)), mine.get(&it));");
        self.record();
        self.line("});");
        self.line("})");
    }

    /// A statement that only group scope can hold.
    pub(crate) fn group_statement(&mut self, scope: &mut Scope) {
        let ScopeKind::Group(private) = scope.kind.clone() else { return };
        match self.rng.u32(..12) {
            0 => {
                let (array, index) = (self.pick(&ARRAYS), self.index(scope, 1));
                let value = self.expression(scope, &U64, 1);
                self.line(format!("{array}.set({index} % SIZE, {value});"));
            }
            1 | 2 => {
                let access =
                    self.pick(&["load(Relaxed)", "swap($n, Relaxed)", "fetch_add($n, Relaxed)"]);
                let (name, access) = (self.name("count"), self.fill(access, scope, &U32, 1));
                self.line(format!("let {name} = counter.{access};"));
                scope.declare(name, U32, false);
            }
            3 if private.is_integer() => {
                let operation = self.pick(&["a.wrapping_add(b)", "a ^ b", "a.max(b)"]);
                let name = self.name("reduced");
                self.line(format!("let {name} = g.reduce(&mine, |a, b| {operation});"));
                scope.declare(name, private, false);
            }
            4 if self.chance(50) => self.line("core::mem::swap(&mut left, &mut right);"),
            5 => self.record(),
            _ => self.item_loop(scope, private),
        }
    }

    fn item_loop(&mut self, group: &Scope, private: Type) {
        if self.rng.bool() {
            self.line("g.parallel_for_work_item(|it| {");
        } else {
            let range = self.index(group, 1);
            self.line(format!("g.parallel_for_work_item_in({range} % (2 * SIZE + 2), |it| {{"));
        }
        let target = self.pick(&ARRAYS);
        let mut scope = Scope { kind: ScopeKind::Item, labels: vec![], ..group.clone() };
        scope.loads.retain(|load| *load != load_from(target));
        scope.variables.iter_mut().for_each(|variable| variable.mutable = false);
        scope.owners.iter_mut().for_each(|owner| owner.mutable = false);
        self.begin_item(&mut scope, "it.global_id()");
        self.line("let (mut own, logical) = (mine.get(&it), it.local_id() as u32);");
        scope.declare("own", private.clone(), true);
        scope.declare("logical", U32, false);

        self.block(scope.clone(), 2);
        let value = self.expression(&scope, &U64, 1);
        self.line(format!(
            "{target}.update(it.physical_local_id(), |x| *x = mix(*x ^ trace, {value}));"
        ));
        if self.chance(40) {
            let operation = self.pick(&["fetch_add", "fetch_xor", "fetch_max"]);
            let value = self.expression(&scope, &U32, 1);
            self.line(format!("counter.{operation}({value}, Relaxed);"));
        }
        let next = self.expression(&scope, &private, 1);
        self.line(format!("mine.set(&it, {next});"));
        self.line("});");
    }
}
