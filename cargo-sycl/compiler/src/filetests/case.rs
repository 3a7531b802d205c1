//! One `RUN` line of a file test: its module, and the state that passes hand to each other.

use std::collections::BTreeSet;
use std::fmt::Write;

use regex::Regex;
use sycl_abi::failure::SourceLocation;

use super::{analyses, passes, targets};
use crate::analysis::group_sizes::GroupSize;
use crate::bitcode::{Index, Mapped};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::Builtin;
use crate::ir::local_memory::Layout;
use crate::ir::sites::Sites;
use crate::llvm::{Context, Machine, Module};
use crate::testing;

pub(super) struct Case {
    pub(super) module: Module,
    pub(super) machine: Machine,
    pub(super) sites: Sites,
    pub(super) layout: Layout,
    pub(super) argument_size: u64,
    pub(super) group_size: Option<GroupSize>,
    /// What the steps have to say beside the IR.
    pub(super) report: String,
}

/// The text after each `; NAME:` that starts a line.
pub(super) fn directives<'a>(source: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    source.lines().filter_map(move |line| {
        Some(line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(':')?.trim())
    })
}

impl Case {
    pub(super) fn new(source: &str) -> Self {
        let numbers = |name| -> Vec<u32> {
            directives(source, name)
                .flat_map(str::split_whitespace)
                .map(|it| it.parse().unwrap())
                .collect()
        };
        Self {
            module: testing::parse(&format!("{source}\n{}", builtin_declarations(source))),
            machine: Machine::nvptx().unwrap(),
            sites: Sites::default(),
            layout: Layout::default(),
            argument_size: numbers("ARGUMENT-SIZE").first().map_or(64, |&size| size.into()),
            group_size: numbers("GROUP-SIZE").try_into().ok(),
            report: String::new(),
        }
    }

    /// Runs steps such as `guard` and `failures<nvptx>` in turn, and gives the result as text.
    pub(super) fn run(mut self, steps: &str) -> String {
        let mut shows_ir = true;
        for step in steps.split_whitespace() {
            let (name, options) =
                step.strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or((step, ""));
            let options: Vec<_> = options.split_terminator(',').collect();
            shows_ir = !matches!(name, "print" | "compile" | "workaround");
            let result = match name {
                "print" => analyses::print(&mut self, &options),
                "compile" => targets::compile(&mut self, &options),
                "workaround" => targets::workaround(&mut self, &options),
                _ => passes::run(&mut self, name, &options),
            };
            if let Err(error) = result {
                assert_ne!(error.kind, crate::DiagnosticKind::Internal, "`{step}` failed: {error}");
                return describe(&error);
            }
            self.module
                .verify()
                .unwrap_or_else(|error| panic!("`{step}` left invalid IR: {error}"));
        }
        if shows_ir {
            for (number, site) in self.sites.list().iter().enumerate() {
                let line = at_line(site.location.as_ref());
                _ = writeln!(self.report, "; site {number}{line}: {:?}", site.message);
            }
            self.report += &testing::definitions(&self.module);
        }
        self.report
    }

    pub(super) fn say(&mut self, line: impl std::fmt::Display) {
        _ = writeln!(self.report, "{line}");
    }

    /// Gives `look` a program whose only codegen unit is this module.
    pub(super) fn as_program<T>(&self, look: impl FnOnce(&Index<'_>) -> Result<T>) -> Result<T> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.module.bitcode()).unwrap();
        let (unit, mut index) = (Mapped::open(file.path())?, Index::default());
        index.add_unit(&unit)?;
        look(&index)
    }
}

fn describe(error: &Diagnostic) -> String {
    let mut text = format!("error: {error}\n");
    for call in &error.calls {
        _ = writeln!(text, "  in {}{}", call.function, at_line(call.location.as_ref()));
    }
    text + &format!("help: {}\n", error.help.as_deref().unwrap_or_default())
}

pub(super) fn at_line(location: Option<&SourceLocation>) -> String {
    location.map(|at| format!(" at line {}", at.line)).unwrap_or_default()
}

/// Declares the builtins that `source` calls, with the attributes that the compiler gives them.
fn builtin_declarations(source: &str) -> String {
    testing::load_llvm();
    let (module, call) = (Module::new(&Context::new()), Regex::new(r"@sycl\.(\w+)\(").unwrap());
    let names: BTreeSet<_> = call.captures_iter(source).map(|it| it[1].to_owned()).collect();
    names
        .iter()
        .filter_map(|name| Builtin::named(name))
        .for_each(|builtin| _ = builtin.declare(&module));
    // The file numbers its own attribute groups from 0.
    let text = module.to_string().replace('#', "#100");
    text.lines()
        .filter(|line| !line.starts_with("source_filename"))
        .flat_map(|line| [line, "\n"])
        .collect()
}
