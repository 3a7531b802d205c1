//! One whole kernel: its types, tables, functions and launch.

use crate::heap::OWNERS_IN_A_KERNEL;
use crate::scope::{Scope, ScopeKind, Variable};
use crate::statement::COLUMNS;
use crate::types::{Type, U32, U64};
use crate::writer::{Writer, list};

/// The length of `Words`, an element of `input`.
const WORDS: usize = 8;

/// The body of a module that defines `CASE`.
pub(crate) fn generate(seed: u64) -> String {
    let mut writer = Writer::new(seed);
    writer.define_types();
    let tables = writer.tables();
    for _ in 0..writer.rng.u32(0..=2) {
        writer.function(&tables);
    }
    writer.launch(tables);
    writer.text
}

impl Writer {
    fn tables(&mut self) -> Vec<Variable> {
        let elements = [U64, self.any_type()];
        let tables = elements.map(|element| {
            let name = self.name("TABLE");
            let ty = Type::Array(element.into(), self.rng.usize(2..=6));
            let (keyword, value) = (self.pick(&["const", "static"]), self.literal(&ty));
            self.line(format!("{keyword} {name}: {ty} = {value};"));
            Variable { name, ty, mutable: false }
        });
        tables.into()
    }

    /// Captures that only the driver's optimiser knows, and that are often small enough to unroll by.
    fn specialised(&mut self) -> Variable {
        let name = self.name("special");
        let value =
            if self.chance(70) { format!("{}u32", self.rng.u32(..4)) } else { self.literal(&U32) };
        self.line(format!("let {name} = Specialised::new({value});"));
        Variable { name: format!("{name}.get()"), ty: U32, mutable: false }
    }

    fn launch(&mut self, mut variables: Vec<Variable>) {
        let (groups, size) = (self.rng.usize(1..=4), self.pick(&[1, 7, 8, 32, 33, 64, 96]));
        if self.types.contains(&Type::Float { bits: 64 }) {
            self.aspects.insert("Aspect::Fp64");
        }
        self.line(format!("const GROUPS: usize = {groups};"));
        self.line(format!("const SIZE: usize = {size};"));
        self.line("const ITEMS: usize = GROUPS * SIZE;");
        self.line("const CASE: Case = Case {");
        self.line(format!("items: ITEMS, output: [ITEMS + GROUPS, {COLUMNS}],"));
        self.line("launch: |h, input, output, Choice { victim, far }| {");

        for _ in 0..self.rng.u32(..3) {
            variables.push(self.specialised());
        }
        // The allocator's code takes the place of some control flow, in the time to compile.
        self.budget = if self.allocates { 3 } else { 4 };
        self.owners = OWNERS_IN_A_KERNEL;
        let loads = vec!["input[# % ITEMS][1]".into()];
        let scope =
            Scope { kind: ScopeKind::Item, variables, owners: vec![], loads, labels: vec![] };
        match self.rng.u32(..3) {
            0 => self.range_kernel(scope),
            1 => self.nd_range_kernel(scope),
            _ => self.hierarchical_kernel(scope),
        }
        self.line("},");
        self.line(format!("aspects: &[{}],", list(self.aspects.iter().map(|&name| name.into()))));
        self.line("};");
    }

    fn range_kernel(&mut self, mut scope: Scope) {
        self.line("h.parallel_for(ITEMS, move |id| {");
        self.line("never_read(input, far);");
        self.begin_item(&mut scope, "id");
        let outer = scope.variables.len();
        for _ in 0..2 {
            self.declaration(&mut scope);
        }
        self.block(scope.clone(), 7);
        self.trace_variables(&scope, outer);
        self.record();
        self.line("})");
    }

    /// Declares what the code of the work-item with this global id starts from.
    pub(crate) fn begin_item(&mut self, scope: &mut Scope, id: &str) {
        self.line(format!("let row = {id};"));
        self.line("let armed = row == victim;");
        self.line("let mut trace = 0u64;");
        self.borrow_input(scope, "row");
    }

    /// Declares a reference into `input`.
    pub(crate) fn borrow_input(&mut self, scope: &mut Scope, index: &str) {
        let name = self.name("words");
        self.line(format!("let {name}: &Words = &input[{index}];"));
        scope.declare(format!("(*{name})"), Type::Array(U64.into(), WORDS), false);
    }
}
