//! A step of the radix sort for CPUs, in which each work-item counts and scatters a contiguous run.

use super::Pass;
use super::{RADIX, RadixKey, Step};
use crate::tiling::partition::Runs;
use crate::{Buffer, PodElement, Result};

pub(super) fn launch<K: RadixKey, V: PodElement>(
    step: &Step<'_, K, V>,
    runs: Runs,
    pass: Pass,
    table: &Buffer<u32>,
) -> Result<()> {
    let digit = step.digit;
    step.queue.submit(|h| {
        let (keys, values, table) = (h.read(step.from.0), h.read(step.from.1), h.write(table));
        let (to_keys, to_values) = (h.write_only(step.to.0), h.write_only(step.to.1));
        h.parallel_for(runs.launch(), move |it| {
            let run = it.global_id();
            let mut next = [0u32; RADIX];
            if pass == Pass::Downsweep {
                (0..RADIX).for_each(|row| next[row] = table.get(row * runs.count + run));
            }
            for at in runs.positions(run) {
                let place = &mut next[usize::from(keys[at].digit(digit))];
                if pass == Pass::Downsweep {
                    to_keys.set(*place as usize, keys[at]);
                    if const { size_of::<V>() > 0 } {
                        to_values.set(*place as usize, values[at]);
                    }
                }
                *place += 1;
            }
            if pass == Pass::Upsweep {
                (0..RADIX).for_each(|row| table.set(row * runs.count + run, next[row]));
            }
        })
    })?;
    Ok(())
}
