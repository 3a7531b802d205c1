//! Times the algorithms on one device beside host code.

use std::time::Duration;

use sycl::Queue;

use super::problem::Implementation;
use super::{Case, Family, Problem, chosen, size_name};
use crate::Result;
use crate::timing::{Launcher, Method};

const COLUMNS: &str = "\
| Algorithm | Size | Ours (ms) | Rate | Peers (ms) | Spread | Speed / best peer |
|---|--:|--:|--:|---|--:|--:|";

/// No dimension of a problem that is only checked is larger: for one of a number of elements, and for others.
const SMALL: [usize; 2] = [20_000, 70];

/// Prints a table of the cases whose names contain one of `filters`. If `small`, only the results mean anything.
pub fn run(queue: &Queue, families: &[Family], filters: &[String], small: bool) -> Result<()> {
    let (queue, mut failures) = (queue.in_order(), 0);
    println!("{COLUMNS}");
    for (_, case) in chosen(families, filters)? {
        for &size in if small { &case.cpu_sizes[..1] } else { case.cpu_sizes } {
            let most = if small { SMALL[usize::from(size.len() > 1)] } else { usize::MAX };
            let size: Vec<_> = size.iter().map(|&dimension| dimension.min(most)).collect();
            let method = match small {
                true => Method { batch: Duration::ZERO, rounds: 1 },
                false => Method { batch: Duration::from_millis(10), rounds: 5 },
            };
            let mut runner = |problem: Problem<'_>| compare(&queue, method, case, &size, &problem);
            if let Err(error) = (case.run)(&size, &mut runner) {
                eprintln!("error: {} of {}: {error}", case.name, size_name(&size));
                failures += 1;
            }
        }
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} of the runs failed").into()) }
}

fn compare(
    queue: &Queue,
    method: Method,
    case: &Case,
    size: &[usize],
    problem: &Problem<'_>,
) -> Result<()> {
    let (ours, peers) = (problem.on(queue), Vec::from_iter(problem.on_host()));
    let mut all: Vec<(_, &dyn Implementation)> = vec![("ours", &ours)];
    all.extend(peers.iter().map(|(name, peer)| (*name, peer as &dyn Implementation)));
    let launchers: Vec<_> = all.iter().map(|&(_, it)| it as &dyn Launcher).collect();
    let times = method.measure(&launchers).into_iter().collect::<Result<Vec<_>>>()?;
    let check = problem.checker();
    for &(name, implementation) in &all {
        check(implementation).map_err(|error| format!("{name}: {error}"))?;
    }
    let named = all.iter().zip(&times).skip(1);
    let peers: Vec<_> =
        named.map(|((name, _), time)| format!("{name} {:.2}", time.median * 1e3)).collect();
    let best = times[1..].iter().map(|time| time.median).fold(f64::INFINITY, f64::min);
    let spread = times.iter().map(|time| time.spread).fold(0.0, f64::max);
    println!(
        "| {} | {} | {:.2} | {} | {} | {:.0}% | {:.2} |",
        case.name,
        size_name(size),
        times[0].median * 1e3,
        case.work.rate(size, times[0].median),
        peers.join(", "),
        spread * 100.0,
        best / times[0].median
    );
    Ok(())
}
