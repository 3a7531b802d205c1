//! Finds in PTX a kind of control flow that `ptxas` accepts, and that can hang a GPU.

use petgraph::Direction::Incoming;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

/// The entries of a loop that has several, and that holds an instruction at which threads wait for others.
pub fn irreducible_loop_with_barrier(ptx: &str) -> Option<Vec<&str>> {
    let lines: Vec<_> = ptx.lines().map(str::trim).collect();
    let mut graph = control_flow(&lines);
    loop {
        let mut loops = tarjan_scc(&graph);
        loops.retain(|members| {
            members.len() > 1 && members.iter().any(|&line| waits_for_others(lines[line]))
        });
        if loops.is_empty() {
            return None;
        }
        for members in loops {
            let mut entries = members.clone();
            entries.retain(|&to| {
                graph.neighbors_directed(to, Incoming).any(|from| !members.contains(&from))
            });
            if entries.len() > 1 {
                return Some(entries.into_iter().map(|line| lines[line]).collect());
            }
            // Without the edges back to its header, only its inner loops are left.
            members.iter().for_each(|&latch| _ = graph.remove_edge(latch, entries[0]));
        }
    }
}

fn waits_for_others(line: &str) -> bool {
    line.contains(".sync") || line.starts_with("bar.")
}

/// Joins the labels, branches and barriers that can be reached, each by the number of its line.
fn control_flow(lines: &[&str]) -> DiGraphMap<usize, ()> {
    let opcode = |line: usize| lines[line].split_whitespace().find(|word| !word.starts_with('@'));
    let jumps = |line: usize| matches!(opcode(line), Some("bra" | "bra.uni" | "brx.idx"));
    let leaves = |line: usize| jumps(line) || matches!(opcode(line), Some("ret;" | "exit;"));
    let is_node =
        |line: usize| leaves(line) || lines[line].ends_with(':') || waits_for_others(lines[line]);

    let (mut graph, mut pending) = (DiGraphMap::new(), vec![0]);
    while let Some(from) = pending.pop() {
        let mut next = if jumps(from) { targets(lines, from) } else { Vec::new() };
        if !leaves(from) || lines[from].starts_with('@') {
            next.extend((from + 1..lines.len()).find(|&line| is_node(line)));
        }
        for to in next {
            pending.extend((!graph.contains_node(to)).then_some(to));
            graph.add_edge(from, to, ());
        }
    }
    graph
}

/// The line of the label that ends `line`. For a jump table, those of the labels that it lists.
fn targets(lines: &[&str], line: usize) -> Vec<usize> {
    let name = lines[line].split_whitespace().last().expect("a label").trim_end_matches([';', ',']);
    let defines = |line: &&str| line.split_once(':').is_some_and(|(label, _)| label == name);
    let at = lines.iter().position(defines).expect("a label that is defined");
    if !lines[at].ends_with(".branchtargets") {
        return vec![at];
    }
    let last = (at..lines.len()).find(|&line| lines[line].ends_with(';')).expect("a table's end");
    (at + 1..=last).flat_map(|entry| targets(lines, entry)).collect()
}
