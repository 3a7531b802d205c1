//! Tabulates a function of the lambda calculus. Each work-item runs an interpreter of its own, on the
//! function applied to one pair of Church numerals.

mod machine;
mod parser;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use sycl::prelude::*;

use crate::machine::{MAX_DEPTH, Term};
use crate::parser::{add, parse};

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

fn main() -> Result<()> {
    let text = Options::parse().function;
    let mut program = Vec::new();
    let function = parse(&text, &mut program).with_context(|| format!("cannot parse `{text}`"))?;
    let numeral = |n| format!(r"\f.\x.{}x{}", "f(".repeat(n), ")".repeat(n));
    let numerals: Vec<_> =
        (0..SIDE).map(|n| parse(&numeral(n), &mut program)).collect::<Result<_>>()?;
    let mut calls = Vec::new();
    for &m in &numerals {
        let partial = add(&mut program, Term::Apply(function, m))?;
        for &n in &numerals {
            calls.push(add(&mut program, Term::Apply(partial, n))?);
        }
    }

    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());
    let (terms, roots) = (Buffer::from_slice(&program), Buffer::from_slice(&calls));
    let results = queue.collect(|h| {
        let (terms, roots) = (h.read(&terms), h.read(&roots));
        h.parallel_map(roots.len(), move |i| {
            // Each level is a call of `evaluate` and one of `apply`.
            sycl::recursion_depth::<{ 2 * MAX_DEPTH + 2 }>();
            machine::run(terms.as_slice(), roots[i])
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
    let expected = calls.iter().map(|&call| machine::run(&program, call));
    ensure!(expected.eq(results), "the table differs from the host's");
    println!("matches the host");
    Ok(())
}
