//! `print<analysis>`: what an analysis finds, a fact to a line.

use std::collections::{BTreeMap, BTreeSet};

use super::case::{Case, at_line};
use crate::analysis::call_graph::CallGraph;
use crate::analysis::cfg::{Cfg, PostDominator};
use crate::analysis::origin::{Access, origins};
use crate::analysis::points_to::{Object, PointsTo};
use crate::analysis::uniformity::{Scope, Uniformity};
use crate::analysis::{
    atomics, cycles, feature_uses, folding, group_sizes, racing_loads, specialisable, spin_loops,
    unwinding,
};
use crate::diagnostic::Result;
use crate::ir::builtin;
use crate::llvm::{Module, Value};
use crate::symbol;

pub(super) fn print(case: &mut Case, options: &[&str]) -> Result<()> {
    let lines = match options {
        ["group-sizes"] => {
            let sizes = BTreeMap::from_iter(case.as_program(group_sizes::of)?);
            sizes.iter().map(|(entry, size)| format!("{entry}: {size:?}")).collect()
        }
        ["unwinding"] => {
            let entries = BTreeSet::from_iter(case.as_program(unwinding::thread_free_entries)?);
            entries
                .iter()
                .map(|entry| format!("thread-free: {}", symbol::demangle(entry)))
                .collect()
        }
        _ => of_blocks(&Cfg::of(builtin::kernel(&case.module)), options)
            .unwrap_or_else(|| of_values(&case.module, options)),
    };
    lines.into_iter().for_each(|line| case.say(line));
    Ok(())
}

fn of_blocks(cfg: &Cfg<'_>, options: &[&str]) -> Option<Vec<String>> {
    let name = |block: usize| cfg.blocks[block].as_value().name();
    let names =
        |blocks: &BTreeSet<usize>| blocks.iter().map(|&it| name(it)).collect::<Vec<_>>().join(" ");
    let blocks = 0..cfg.blocks.len();
    Some(match options {
        ["cfg"] => {
            let describe = |(block, next)| {
                let next = match next {
                    PostDominator::Block(next) => name(next),
                    other => format!("{other:?}"),
                };
                let dominator = cfg.dominator(block).map_or("none".into(), name);
                format!("{}: dominator {dominator}, post-dominator {next}", name(block))
            };
            blocks.zip(cfg.post_dominators()).map(describe).collect()
        }
        ["cycles"] => {
            let loops = cycles::loops(cfg, &blocks.collect()).into_iter();
            let irreducible = cycles::irreducible_convergent_loop(cfg)
                .map(|it| format!("irreducible and convergent: {}", names(&it)));
            loops
                .map(|it| format!("loop: {}; entries: {}", names(&it.blocks), names(&it.entries)))
                .chain(irreducible)
                .collect()
        }
        ["uniformity", scope @ ("work-group" | "sub-group")] => {
            let uniformity = Uniformity::of(
                cfg,
                if *scope == "sub-group" { Scope::SubGroup } else { Scope::WorkGroup },
            );
            let word = |diverges| if diverges { "divergent" } else { "uniform" };
            let mut lines = Vec::new();
            for block in blocks {
                lines.push(format!(
                    "{} block {}",
                    word(!uniformity.is_uniform_block(block)),
                    name(block)
                ));
                let code = cfg.blocks[block].instructions().into_iter();
                lines.extend(code.map(|it| format!("  {} {it:?}", word(uniformity.diverges(it)))));
            }
            lines
        }
        ["spin-loops"] => {
            let describe = |it: &spin_loops::PollingLoop<'_, '_>| {
                format!(
                    "{}: {}",
                    if it.is_spin_loop() { "spins" } else { "lock-free" },
                    names(&it.cycle.blocks)
                )
            };
            spin_loops::polling_loops(cfg).iter().map(describe).collect()
        }
        _ => return None,
    })
}

fn of_values(module: &Module, options: &[&str]) -> Vec<String> {
    let code = module.definitions().into_iter().flat_map(Value::instructions);
    let pointers = code.clone().flat_map(|it| Access::of(it).pointers());
    match options {
        ["atomics"] => vec![format!("{:?}", atomics::of(module))],
        ["call-graph"] => {
            let graph = CallGraph::of(module);
            let describe = |&function| {
                let recursion = if graph.reaches(function, function) { ", recursive" } else { "" };
                format!("{function:?} calls {:?}{recursion}", graph.targets(function))
            };
            graph.roots().iter().chain(&graph.callees()).map(describe).collect()
        }
        ["feature-uses"] => {
            let lines = feature_uses::of(module)
                .into_iter()
                .map(|(need, at)| format!("{need:?} at line {}", at.line));
            feature_uses::needs(module)
                .iter()
                .map(|need| format!("needs {need:?}"))
                .chain(lines)
                .collect()
        }
        ["folding"] => {
            let describe = |value: Value<'_>| match value {
                _ if folding::is_constant_once_specialised(value) => {
                    format!("%{}: constant once specialised", value.name())
                }
                _ if folding::may_become_constant(value) => {
                    format!("%{}: may become constant", value.name())
                }
                _ => format!("%{}: never constant", value.name()),
            };
            code.filter(|it| !it.name().is_empty()).map(describe).collect()
        }
        ["lines"] => {
            let describe = |value: Value<'_>| {
                let frames = value.location().into_iter().flat_map(|at| at.inline_chain());
                let lines: Vec<_> = frames.map(|at| at_line(at.source().as_ref())).collect();
                format!("%{}{}", value.name(), lines.join(", inlined"))
            };
            code.filter(|it| !it.name().is_empty()).map(describe).collect()
        }
        ["origin"] => pointers.map(|it| format!("%{}: {:?}", it.name(), origins(it))).collect(),
        ["points-to"] => {
            let flow = PointsTo::of(module);
            let object = |(object, offsets): (Object<'_>, _)| match object {
                Object::Allocation(value) => format!("%{} {offsets:?}", value.name()),
                Object::PlainData => "numbers".into(),
                Object::Host(source) => format!("{source:?}"),
            };
            let describe = |pointer| {
                let facts = flow.pointer(pointer);
                let objects: BTreeSet<_> = facts.addresses.into_iter().map(object).collect();
                let host = if facts.may_be_from_host { ", may be a host address" } else { "" };
                format!("%{}: [{}]{host}", pointer.name(), Vec::from_iter(objects).join(", "))
            };
            pointers.map(describe).collect()
        }
        ["specialisable"] => {
            let integers = specialisable::of(module).into_iter();
            integers.map(|it| format!("word {}: {:#018x}", it.offset, it.mask)).collect()
        }
        ["racing-loads"] => racing_loads::critical_loads(module)
            .iter()
            .map(|it| format!("critical: {it:?}"))
            .collect(),
        _ => panic!("no analysis is called {options:?}"),
    }
}
