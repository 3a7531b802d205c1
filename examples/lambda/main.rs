//! Tabulates a function of the lambda calculus. Each work-item parses it into a tree of boxes, and
//! interprets it for one pair of Church numerals.

mod machine;
mod parser;
mod term;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use sycl::prelude::*;

use crate::machine::{MAX_DEPTH, Stuck};
use crate::parser::parse;
use crate::term::Term;

const SIDE: usize = 8;

/// Takes the predecessor of `m`, `n` times.
const SUBTRACT: &str = r"\m.\n.n (\k.\f.\x.k (\g.\h.h (g f)) (\u.x) (\u.u)) m";

/// Prints the table of a function of two Church numerals, and checks it against the host.
#[derive(Parser)]
struct Options {
    /// The function. Multiplication, for one, is '\m.\n.\f.m (n f)'.
    #[arg(default_value = SUBTRACT)]
    function: String,
}

/// One cell of the table. A kernel calls this, and so does the host.
fn cell(function: &[char], [m, n]: [usize; 2]) -> Result<u32, Stuck> {
    let Ok(function) = parse(function) else { unreachable!("the host has parsed it") };
    machine::run(&function.apply(Term::numeral(m)).apply(Term::numeral(n)))
}

fn main() -> Result<()> {
    let text = Options::parse().function;
    let function: Vec<char> = text.chars().collect();
    parse(&function).with_context(|| format!("cannot parse `{text}`"))?;

    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());
    // A buffer cannot hold a tree of boxes, so the device gets the text.
    let source = Buffer::from_slice(&function);
    let results = queue.collect(|h| {
        let source = h.read(&source);
        h.parallel_map([SIDE, SIDE], move |id| {
            // Each level is a call of `evaluate` and one of `apply`.
            sycl::recursion_depth::<{ 2 * MAX_DEPTH + 2 }>();
            cell(&source, id)
        })
    })?;
    let results = results.to_vec()?;

    for (m, row) in results.chunks(SIDE).enumerate() {
        let cells = row.iter().map(|result| match result {
            Ok(number) => format!(" {number:3}"),
            Err(stuck) => format!(" {stuck:?}"),
        });
        println!("m = {m}:{}", cells.collect::<String>());
    }
    let expected = (0..SIDE * SIDE).map(|at| cell(&function, [at / SIDE, at % SIDE]));
    ensure!(expected.eq(results), "the table differs from the host's");
    println!("matches the host");
    Ok(())
}
