//! Steps of searches in graphs.

use super::*;

/// Rodinia's breadth-first search: gives the frontier's unvisited neighbours their level.
fn bfs_step(
    queue: &Queue,
    [starts, edges]: [&Buffer<u32>; 2],
    [frontier, visited]: [&Buffer<u8>; 2],
    levels: &Buffer<u32>,
    level: u32,
) -> Result<Event> {
    queue.submit(|h| {
        let (starts, edges, levels) = (h.read(starts), h.read(edges), h.write(levels));
        let (frontier, visited) = (h.read(frontier), h.read(visited));
        h.parallel_for(frontier.len(), move |node| {
            if frontier[node] == 0 {
                return;
            }
            for &next in &edges.as_slice()[starts[node] as usize..starts[node + 1] as usize] {
                if visited[next as usize] == 0 {
                    levels.set(next as usize, level + 1);
                }
            }
        })
    })
}

pub(super) fn bfs_step_case(inputs: &Inputs) -> Result<Case> {
    let nodes = inputs.size(3_000_000, 500);
    let starts = inputs.row_starts(nodes, 2, 10);
    let edges = inputs.buffer(starts[nodes] as usize, |_, rng| rng.random_range(0..nodes as u32));
    let starts = Buffer::from_vec(starts);
    let frontier = inputs.vec(nodes, |_, rng| u8::from(rng.random_bool(0.3)));
    let visited = inputs.buffer(nodes, |i, rng| frontier[i] | u8::from(rng.random_bool(0.3)));
    let frontier = Buffer::from_vec(frontier);
    let twin = Twin::over([nodes], &[&starts, &edges, &frontier, &visited, &Out, &Step, &nodes]);
    let case = Case::integers(twin, Buffer::zeroed(nodes), move |it| {
        bfs_step(it.queue, [&starts, &edges], [&frontier, &visited], it.output, it.step as u32)
    });
    Ok(case.in_steps(1000))
}

/// Shortens every path that gains by going through node `k`.
fn floyd_warshall(queue: &Queue, distances: &Matrix<u32>, k: usize) -> Result<Event> {
    queue.submit(|h| {
        let distances = h.write(distances);
        h.parallel_for(distances.extent(), move |[i, j]| {
            let through_k = distances.get([i, k]) + distances.get([k, j]);
            distances.set([i, j], distances.get([i, j]).min(through_k));
        })
    })
}

pub(super) fn floyd_warshall_case(inputs: &Inputs) -> Result<Case> {
    let n = inputs.size(4000, 37);
    let distances =
        inputs.buffer(n * n, |i, rng| if i / n == i % n { 0 } else { rng.random_range(1..1000) });
    let twin = Twin::over([n, n], &[&Out, &n, &Step]);
    let case = Case::integers(twin, distances.reshape([n, n])?, |it| {
        floyd_warshall(it.queue, it.output, it.step)
    });
    Ok(case.in_steps(n))
}

/// Rodinia's pathfinder: the cheapest way to each cell of a row, from the three cells above it.
fn pathfinder(
    queue: &Queue,
    above: &Buffer<u32>,
    costs: &Buffer<u32>,
    totals: &Buffer<u32>,
) -> Result<Event> {
    queue.submit(|h| {
        let (above, costs, totals) = (h.read(above), h.read(costs), h.write(totals));
        h.parallel_for(totals.len(), move |i| {
            let (left, right) = (i.saturating_sub(1), (i + 1).min(above.len() - 1));
            totals.set(i, costs[i] + above[left].min(above[i]).min(above[right]));
        })
    })
}

pub(super) fn pathfinder_case(inputs: &Inputs) -> Result<Case> {
    let n = inputs.size(12_000_000, 1000);
    let above = inputs.buffer(n, |_, rng| rng.random_range(100..500));
    let costs = inputs.buffer(n, |_, rng| rng.random_range(0..10));
    let twin = Twin::over([n], &[&above, &costs, &Out, &n]);
    Ok(Case::integers(twin, Buffer::zeroed(n), move |it| {
        pathfinder(it.queue, &above, &costs, it.output)
    }))
}
