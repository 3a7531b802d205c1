//! A step of the sort in which each work-group takes a tile.
//!
//! A group ranks its keys, puts them in order in work-group memory, and stores each digit's lot side by
//! side. With forward progress that is the only pass, as in Adinets and Merrill's Onesweep: one histogram
//! gives every step the start of each digit, and each item looks back for one digit's earlier lots.

use std::sync::atomic::Ordering::Relaxed;

use super::{RADIX, RadixKey, Step, count_then_move};
use crate::algorithms::chain::{
    POLLS_PER_CHECK, Pass, TICKET_WORDS, place_in_tile, take_tile, word,
};
use crate::algorithms::histogram::{Binning, count_in_groups};
use crate::algorithms::plan::{GROUP, takes_tiles};
use crate::{Aspect, Buffer, Local, NdItem, NdRange, PodElement, Queue, Result, Write, unroll};

// Each item looks after one value of the digit.
const _: () = assert!(GROUP == RADIX);

/// The most pairs that an item holds. With more, fewer groups would fit a multiprocessor.
const MOST_ROUNDS: usize = 20;

/// The most words that they may take, for a tile and its counters to fit 48 KiB.
const MOST_WORDS: usize = 38;

/// So many neighbouring items share a row of counters.
const TEAM: usize = 32;
const TEAMS: usize = GROUP / TEAM;

/// The earlier tiles that an item reads at once as it looks back.
const WINDOW: usize = 2;

/// A published word is a count and one of these, or zero.
const TOTAL: u32 = 1 << 30;
const PREFIX: u32 = 2 << 30;

const fn rounds<K, V>() -> usize {
    let fitting = MOST_WORDS / (size_of::<K>() + size_of::<V>()).div_ceil(4);
    if fitting < MOST_ROUNDS { fitting } else { MOST_ROUNDS }
}

/// The bins of all digits of a key, a row for each.
#[derive(Clone, Copy)]
struct EveryDigit;

impl<K: RadixKey> Binning<K> for EveryDigit {
    const BINS_EACH: usize = size_of::<K>();

    fn bin(self, key: K, index: usize) -> usize {
        index * RADIX + usize::from(key.digit(index))
    }
}

pub(super) struct Sorter {
    tiles: usize,
    /// For single passes: the histogram, and then for each step a ticket and what its tiles publish.
    links: Option<Buffer<u32>>,
}

impl Sorter {
    /// `None` if the device or the pairs do not suit tiles.
    pub(super) fn new<K: RadixKey, V>(queue: &Queue, keys: &Buffer<K>) -> Result<Option<Self>> {
        let tile = GROUP * rounds::<K, V>();
        let local_bytes = tile * (size_of::<K>() + size_of::<V>()) + (TEAMS + 1) * RADIX * 4;
        if tile == 0 || !takes_tiles(queue.device(), local_bytes)? {
            return Ok(None);
        }
        let mut sorter = Self { tiles: keys.len().div_ceil(tile), links: None };
        if queue.device().has(Aspect::ForwardProgress) && sorter.tiles * tile < TOTAL as usize {
            let links = Buffer::zeroed(sorter.ticket::<K>(size_of::<K>()));
            count_in_groups(queue, keys, &links, size_of::<K>() * RADIX, EveryDigit)?;
            sorter.links = Some(links);
        }
        Ok(Some(sorter))
    }

    fn ticket<K>(&self, digit: usize) -> usize {
        size_of::<K>() * RADIX + digit * (TICKET_WORDS + self.tiles * RADIX)
    }

    pub(super) fn sort<K: RadixKey, V: PodElement>(&self, step: &Step<'_, K, V>) -> Result<()> {
        if const { rounds::<K, V>() == 0 } {
            return Ok(());
        }
        match &self.links {
            Some(links) => self.launch(step, Pass::Only, links),
            None => count_then_move(step.queue, self.tiles, |pass, table| {
                self.launch(step, pass, table)
            }),
        }
    }

    fn launch<K: RadixKey, V: PodElement>(
        &self,
        step: &Step<'_, K, V>,
        pass: Pass,
        table: &Buffer<u32>,
    ) -> Result<()> {
        let (tiles, digit, ticket) = (self.tiles, step.digit, self.ticket::<K>(step.digit));
        step.queue.submit(|h| {
            let (keys, values, table) = (h.read(step.from.0), h.read(step.from.1), h.write(table));
            let (to_keys, to_values) = (h.write_only(step.to.0), h.write_only(step.to.1));
            let (counters, moves) = (h.local::<u32, _>(TEAMS * RADIX), h.local::<u32, _>(RADIX));
            let ordered_keys = h.local::<K, _>(GROUP * rounds::<K, V>());
            let ordered_values = h.local::<V, _>(GROUP * rounds::<K, V>());
            h.parallel_for(NdRange::new(tiles * GROUP, GROUP), move |it| {
                let (rounds, id) = (const { rounds::<K, V>() }, it.local_id());
                unroll(TEAMS, |team| counters.set(team * RADIX + id, 0));
                let tile = take_tile(&it, pass, table, ticket, moves);
                let place = |round| tile * GROUP * rounds + place_in_tile(&it, rounds, round);

                // What fills the last tile sorts after all keys, and so past the end of the output.
                let mut own = [K::LAST; MOST_ROUNDS];
                if tile < keys.len() / (GROUP * rounds) {
                    unroll(rounds, |round| own[round] = keys[place(round)]);
                } else {
                    unroll(rounds, |round| {
                        let at = place(round);
                        if at < keys.len() {
                            own[round] = keys[at];
                        }
                    });
                }
                let ranks = rank(&it, counters, rounds, |round| own[round].digit(digit));

                let mut count = 0u32;
                unroll(TEAMS, |team| count = count.wrapping_add(counters.get(team * RADIX + id)));
                let lots = Lots { table, first: ticket + TICKET_WORDS + id };
                let start_in_output = match pass {
                    Pass::First => return word(table, id * tiles + tile).store(count, Relaxed),
                    Pass::Last => word(table, id * tiles + tile).load(Relaxed),
                    Pass::Only => {
                        lots.publish(tile, TOTAL | count);
                        word(table, digit * RADIX + id).load(Relaxed)
                    }
                };
                let add =
                    |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_add(c), b.wrapping_add(d)];
                let [start_in_tile, smaller] =
                    it.group().exclusive_scan([count, start_in_output], [0; 2], add);
                let mut start = start_in_tile;
                unroll(TEAMS, |team| {
                    start = start.wrapping_add(
                        counters.update(team * RADIX + id, |n| std::mem::replace(n, start)),
                    );
                });
                it.barrier();

                let row = counter_row(&it);
                unroll(rounds, |round| {
                    let start = counters.get(row + usize::from(own[round].digit(digit)));
                    let at = (start.wrapping_add(ranks[round]) as usize).min(GROUP * rounds - 1);
                    ordered_keys.set(at, own[round]);
                    if const { size_of::<V>() > 0 } {
                        ordered_values.set(at, values[place(round).min(values.len() - 1)]);
                    }
                });
                let start_in_output = if pass == Pass::Only {
                    let earlier = lots.look_back(&it, tile);
                    lots.publish(tile, PREFIX | earlier.wrapping_add(count));
                    smaller.wrapping_add(earlier)
                } else {
                    start_in_output
                };
                moves.set(id, start_in_output.wrapping_sub(start_in_tile));
                it.barrier();

                unroll(rounds, |round| {
                    let at = round * GROUP + id;
                    let key = ordered_keys.get(at);
                    let to = moves.get(key.digit(digit).into()).wrapping_add(at as u32) as usize;
                    if to < to_keys.len() {
                        to_keys.set(to, key);
                        if const { size_of::<V>() > 0 } {
                            to_values.set(to, ordered_values.get(at));
                        }
                    }
                });
            })
        })?;
        Ok(())
    }
}

/// Where the counters of the item's sub-group start.
fn counter_row(it: &NdItem<'_>) -> usize {
    let first_of_sub_group = it.local_id() & it.sub_group().max_size().wrapping_neg();
    first_of_sub_group / TEAM * RADIX
}

/// For each of the item's keys, how many with the same digit come before it in its team. Leaves each
/// team's counts in `counters`.
fn rank(
    it: &NdItem<'_>,
    counters: Local<'_, u32>,
    rounds: usize,
    digit: impl Fn(usize) -> u8,
) -> [u32; MOST_ROUNDS] {
    let (lanes, row, mut ranks) = (it.sub_group(), counter_row(it), [0; MOST_ROUNDS]);
    // Sub-groups that are narrower than a team take turns.
    let mut turn = 0;
    loop {
        if lanes.group_id().wrapping_mul(lanes.max_size()) % TEAM == turn {
            unroll(rounds, |round| {
                let peers = lanes.match_byte(digit(round));
                let counter = row + usize::from(digit(round));
                let before = peers.below(lanes.lane()).count() as u32;
                ranks[round] = counters.get(counter).wrapping_add(before);
                lanes.barrier();
                if peers.below(lanes.lane().wrapping_add(1)) == peers {
                    counters.set(counter, ranks[round].wrapping_add(1));
                }
                lanes.barrier();
            });
        }
        it.barrier();
        turn = turn.wrapping_add(lanes.max_size());
        if turn >= TEAM {
            return ranks;
        }
    }
}

/// What the tiles have published of their lots of one digit.
struct Lots<'h> {
    table: Write<'h, u32>,
    first: usize,
}

impl Lots<'_> {
    fn publish(&self, tile: usize, state: u32) {
        word(self.table, self.first + tile * RADIX).store(state, Relaxed);
    }

    /// The sum of the lots of the tiles before `end`.
    fn look_back(&self, it: &NdItem<'_>, mut end: usize) -> u32 {
        let (mut sum, mut polls) = (0u32, 0u32);
        while end > 0 {
            let mut states = [0; WINDOW];
            unroll(WINDOW, |back| {
                let tile = end.saturating_sub(back + 1);
                states[back] = word(self.table, self.first.wrapping_add(tile.wrapping_mul(RADIX)))
                    .load(Relaxed);
            });
            let mut goes_on = true;
            unroll(WINDOW, |back| {
                goes_on &= end > 0 && states[back] != 0;
                if goes_on {
                    sum = sum.wrapping_add(states[back] % TOTAL);
                    end = if states[back] >= PREFIX { 0 } else { end.wrapping_sub(1) };
                }
            });
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(POLLS_PER_CHECK) && it.launch_has_failed() {
                break;
            }
        }
        sum
    }
}
