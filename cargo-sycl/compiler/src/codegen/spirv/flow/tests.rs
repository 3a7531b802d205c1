use std::fmt::Write;

use super::structuriser::{self, Condition, Statement, Structure};
use crate::analysis::cfg::Cfg;
use crate::codegen::spirv::SpirvVulkan;
use crate::codegen::spirv::testing::{Image, kernel};
use crate::ir::builtin;

/// Structures the graph in which block `n` leads to `successors[n]`, and these blocks have barriers.
fn structured<R>(
    successors: &[Vec<usize>],
    barriers: &[usize],
    look: impl FnOnce(&Cfg<'_>, &Structure) -> R,
) -> R {
    let mut body = "%c = icmp eq i32 %id, 0\nbr label %b0\n".to_owned();
    for (block, successors) in successors.iter().enumerate() {
        let terminator = match successors[..] {
            [a, b] => format!("br i1 %c, label %b{a}, label %b{b}"),
            [a] => format!("br label %b{a}"),
            _ => "ret void".to_owned(),
        };
        let call = if barriers.contains(&block) { "call void @sycl.uniform_barrier()" } else { "" };
        writeln!(body, "b{block}: %v{block} = add i32 %id, {block}\n{call}\n{terminator}").unwrap();
    }
    let module = kernel(&body);
    let cfg = Cfg::of(builtin::kernel(&module));
    look(&cfg, &structuriser::of(&cfg).unwrap())
}

/// The statements as source code, in which a block is its number in the test's graph.
fn outline(cfg: &Cfg<'_>, statements: &[Statement]) -> String {
    let name = |block: usize| cfg.blocks[block].instructions()[0].name().replace('v', "");
    let nested = |statements| format!("{{ {} }}", outline(cfg, statements)).replace("  ", " ");
    let parts = statements.iter().filter_map(|statement| match statement {
        Statement::Block(0) | Statement::Edge { .. } => None,
        Statement::Block(block) => Some(name(*block)),
        Statement::If { condition, then, otherwise } => {
            let keyword = if matches!(condition, Condition::Branch(..)) { "if" } else { "test" };
            Some(format!("{keyword} {} else {}", nested(then), nested(otherwise)))
        }
        Statement::Loop { iteration: body, .. } => Some(format!("loop {}", nested(body))),
        Statement::Break => Some("break".to_owned()),
        Statement::Continue => Some("continue".to_owned()),
    });
    parts.collect::<Vec<_>>().join(" ").replace(" else { }", "")
}

#[test]
fn code_comes_out_as_a_person_would_write_it() {
    let cases: [(&[&[usize]], _); 5] = [
        (&[&[1, 2], &[3], &[3], &[]], "0 if { 1 } else { 2 } 3"),
        (&[&[1], &[1, 2], &[]], "0 loop { 1 if { break } } 2"),
        (&[&[2, 1], &[3, 0], &[4], &[4], &[]], "loop { 0 if { 2 break } 1 if { 3 break } } 4"),
        (&[&[1, 3], &[2, 3], &[4], &[4], &[]], "0 if { 1 if { 2 } } test { 3 } 4"),
        (
            &[&[1], &[3, 2], &[1, 4], &[], &[0, 3]],
            "loop { 0 loop { 1 if { break } 2 if { break } } test { break } 4 if { break } } 3",
        ),
    ];
    for (graph, expected) in cases {
        let graph: Vec<_> = graph.iter().map(|successors| successors.to_vec()).collect();
        assert_eq!(structured(&graph, &[], |cfg, code| outline(cfg, &code.statements)), expected);
    }
}

#[test]
fn items_finish_an_inner_loop_that_shares_its_header_before_any_runs_the_barrier() {
    let graph = [vec![0, 1], vec![0, 2], vec![]];
    assert_eq!(
        structured(&graph, &[1], |cfg, code| outline(cfg, &code.statements)),
        "loop { loop { 0 if { break } } 1 if { break } continue } 2"
    );
}

#[test]
fn a_long_sequence_of_checks_stays_shallow() {
    fn depth(statements: &[Statement]) -> usize {
        let depths = statements.iter().map(|statement| match statement {
            Statement::If { then, otherwise, .. } => 1 + depth(then).max(depth(otherwise)),
            _ => 0,
        });
        depths.max().unwrap_or(0)
    }
    const CHECKS: usize = 2000;
    let checks = (0..CHECKS).map(|check| vec![check + 1, CHECKS + 1]);
    let graph: Vec<_> = checks.chain([vec![], vec![]]).collect();
    assert!(structured(&graph, &[], |_, code| depth(&code.statements)) < 16);
}

/// Executes the statements with random branch conditions, and checks each step against the graph.
struct Walk<'a, 'm> {
    cfg: &'a Cfg<'m>,
    structure: &'a Structure,
    random: &'a mut dyn FnMut(usize) -> usize,
    /// The block that the graph says is next.
    expected: usize,
    destination: Option<usize>,
    condition: bool,
    continuing: bool,
    steps_left: usize,
}

impl Walk<'_, '_> {
    /// Returns whether control falls through the statements.
    fn run(&mut self, statements: &[Statement]) -> bool {
        statements.iter().all(|statement| self.steps_left > 0 && self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> bool {
        match *statement {
            Statement::Block(block) => {
                assert_eq!(block, self.expected);
                let successors = &self.cfg.successors[block];
                let taken = (self.random)(successors.len().max(1));
                self.expected = successors.get(taken).copied().unwrap_or(self.cfg.blocks.len());
                (self.condition, self.steps_left) = (taken == 0, self.steps_left - 1);
            }
            Statement::Edge { to, .. } => {
                assert_eq!(to, self.expected);
                self.destination = self.structure.tested[to].then_some(to);
            }
            Statement::If { ref condition, ref then, ref otherwise } => {
                let holds = match condition {
                    Condition::Branch(_, value) => *value == self.condition,
                    Condition::Destination(blocks) => blocks.contains(&self.destination.unwrap()),
                };
                return self.run(if holds { then } else { otherwise });
            }
            Statement::Loop { ref starts, ref iteration } => {
                while self.run(iteration) || std::mem::take(&mut self.continuing) {
                    assert!(self.steps_left == 0 || starts.contains(&self.expected));
                }
            }
            Statement::Continue => {
                self.continuing = true;
                return false;
            }
            Statement::Break => return false,
        }
        true
    }
}

#[test]
fn any_graph_keeps_its_paths() {
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    for _ in 0..300 {
        let count = 2 + random(60);
        let successors = |block: usize| {
            let next = (block + 1 + random(2)).min(count - 1);
            match random(8) {
                _ if block == count - 1 => vec![],
                0 | 1 => vec![next],
                2 => vec![random(count), next],
                _ => vec![next, block + 1 + random(count - block - 1)],
            }
        };
        let graph: Vec<_> = (0..count).map(successors).collect();
        let barriers: Vec<_> = (0..random(4)).map(|_| random(count)).collect();
        structured(&graph, &barriers, |cfg, structure| {
            for _ in 0..20 {
                let (random, destination, steps_left) = (&mut random, None, 500);
                let mut walk = Walk {
                    cfg,
                    structure,
                    random,
                    expected: 0,
                    destination,
                    condition: true,
                    continuing: false,
                    steps_left,
                };
                walk.run(&structure.statements);
                assert!(walk.steps_left == 0 || walk.expected == cfg.blocks.len(), "{graph:?}");
            }
        });
    }
}

#[test]
fn the_entries_of_a_loop_share_the_variables_of_many_phis() {
    let variables = |count: usize| {
        let block = |own: &str, other: &str| {
            let phi = |n| format!("%{own}{n} = phi i32 [{n}, %entry], [%{other}{n}, %{other}]\n");
            let store = |n| format!("store volatile i32 %{own}{n}, ptr addrspace(1) %buffer\n");
            let code: String = (0..count).map(phi).chain((0..count).map(store)).collect();
            format!(
                "{own}: {code} %{own}.more = load volatile i32, ptr addrspace(1) %buffer
                %{own}.ends = icmp eq i32 %{own}.more, 0  br i1 %{own}.ends, label %end, label %{other}"
            )
        };
        let (a, b) = (block("a", "b"), block("b", "a"));
        let body = format!(
            "%c = icmp eq i32 %id, 0  br i1 %c, label %a, label %b\n{a}\n{b}\nend: ret void"
        );
        Image::new(&SpirvVulkan, &body).count("OpVariable")
    };
    let (few, many) = (variables(100), variables(200));
    assert!(few >= 200 && many < few + 20, "{few} and {many}");
}
