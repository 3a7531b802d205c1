//! Finds how many edges lie between one vertex of a graph and each other. A launch takes the search one
//! level further: each vertex of the frontier claims its unseen neighbours for the next.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use sparse::{CompressedRows, edge_list, matrix_market};
use sycl::prelude::*;

const UNSEEN: u32 = u32::MAX;

/// Searches a graph breadth first, and checks the result against the host.
#[derive(Parser)]
struct Options {
    /// An edge list or a Matrix Market file [default: a random graph]
    file: Option<PathBuf>,
    /// Where to start, by its number in the file [default: the lowest]
    #[arg(long)]
    source: Option<u64>,
    /// Follow each edge both ways.
    #[arg(long)]
    undirected: bool,
}

/// A row of neighbours for each vertex.
type Graph = CompressedRows<u32>;

fn search(queue: &Queue, graph: &Graph, source: u32) -> sycl::Result<Vec<u32>> {
    let (starts, targets) = (Buffer::from_slice(&graph.starts), Buffer::from_slice(&graph.entries));
    let depths = Buffer::filled(graph.rows(), UNSEEN);
    let [mut frontier, mut next] = [(); 2].map(|()| Buffer::<u32>::zeroed(graph.rows()));
    let found = Buffer::<u32>::zeroed(1);
    depths.copy_from_slice(source as usize, &[0])?;
    frontier.copy_from_slice(0, &[source])?;

    let (mut width, mut depth) = (1, 0);
    while width > 0 {
        depth += 1;
        queue.submit(|h| h.fill(&found, 0))?;
        queue.submit(|h| {
            let (starts, targets, frontier) =
                (h.read(&starts), h.read(&targets), h.read(&frontier));
            let (depths, next, found) = (h.write(&depths), h.write(&next), h.write(&found));
            h.parallel_for(width, move |i| {
                use Ordering::Relaxed;
                let vertex = frontier[i] as usize;
                for edge in starts[vertex]..starts[vertex + 1] {
                    let neighbour = targets[edge as usize];
                    // Of the items that reach a vertex, only one succeeds.
                    let mark = depths.atomic(neighbour as usize);
                    if mark.compare_exchange(UNSEEN, depth, Relaxed, Relaxed).is_ok() {
                        next.set(found.atomic(0).fetch_add(1, Relaxed) as usize, neighbour);
                    }
                }
            })
        })?;
        width = found.get(0)? as usize;
        (frontier, next) = (next, frontier);
    }
    depths.to_vec()
}

fn search_on_host(graph: &Graph, source: u32) -> Vec<u32> {
    let (mut depths, mut pending) = (vec![UNSEEN; graph.rows()], VecDeque::from([(source, 0)]));
    while let Some((vertex, depth)) = pending.pop_front() {
        if depths[vertex as usize] == UNSEEN {
            depths[vertex as usize] = depth;
            pending.extend(graph.row(vertex as usize).iter().map(|&next| (next, depth + 1)));
        }
    }
    depths
}

fn read_edges(path: &Path) -> Result<Vec<[u64; 2]>> {
    let text = sparse::read_text(path)?;
    // Without its banner, a matrix would pass for an edge list that starts with its size.
    if matrix_market::has_banner(&text) || path.extension().is_some_and(|it| it == "mtx") {
        let entries = matrix_market::parse_matrix(&text)?.entries;
        Ok(entries.iter().map(|entry| entry.at.map(|index| u64::from(index) + 1)).collect())
    } else {
        edge_list::parse_edges(&text)
    }
}

fn random_edges() -> Vec<[u64; 2]> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..40_000).map(|edge| [edge / 4, rng.u64(..10_000)]).collect()
}

fn main() -> Result<()> {
    let Options { file, source, undirected } = Options::parse();
    let mut edges = match file {
        Some(path) => {
            read_edges(&path).with_context(|| format!("cannot read {}", path.display()))?
        }
        None => random_edges(),
    };
    if undirected {
        edges = edges.into_iter().flat_map(|[from, to]| [[from, to], [to, from]]).collect();
    }

    // A file's numbers may be large and far apart, so a vertex is its place among them.
    let mut numbers = edges.concat();
    numbers.sort_unstable();
    numbers.dedup();
    ensure!(numbers.len() < UNSEEN as usize, "the graph has too many vertices");
    let vertex = |number| numbers.partition_point(|&other| other < number) as u32;
    let source = source.or(numbers.first().copied()).context("the graph has no edges")?;
    ensure!(numbers.contains(&source), "no edge has the vertex {source}");
    let by_vertex = edges.iter().map(|&[from, to]| (vertex(from), vertex(to))).collect();
    let graph = Graph::new(numbers.len(), by_vertex)?;

    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());
    let depths = search(&queue, &graph, vertex(source))?;

    let mut reached: Vec<_> = depths.iter().copied().filter(|&depth| depth != UNSEEN).collect();
    reached.sort_unstable();
    let levels: Vec<_> = reached.chunk_by(u32::eq).map(<[_]>::len).collect();
    println!("{} vertices and {} edges", graph.rows(), graph.entries.len());
    println!("vertex {source} reaches {}, by level {levels:?}", reached.len());

    ensure!(depths == search_on_host(&graph, vertex(source)), "the depths differ from the host's");
    println!("matches the host");
    Ok(())
}
