//! Checks that a submission costs no more when many are in flight, against the same run with a tenth as
//! many.

use std::fs;

use sycl::prelude::*;
use sycl_benches::Result;

use crate::launches::{ITEMS, increment};
use crate::{Bench, check, print_row};

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let Bench { queue, sizes, .. } = bench;
    let (many, input) = (sizes.launches, Buffer::filled(ITEMS, 6));
    let tenfold = |name: &str, sample: &dyn Fn(usize) -> Result<f64>| -> Result<()> {
        let times = bench.medians(&[&|| sample(many), &|| sample(many / 10)])?;
        print_row(&format!("submit with {many} {name}"), times[0], Some(times[1]));
        Ok(())
    };
    let round_robin = |outputs: &[Buffer<u32>]| {
        let seconds =
            bench.time(many, |step| increment(queue, &input, &outputs[step % outputs.len()]))?;
        check(outputs[outputs.len() - 1].get(0)? == 7, "a launch").map(|()| seconds)
    };

    let buffers: Vec<_> = (0..many).map(|_| Buffer::zeroed(ITEMS)).collect();
    tenfold("buffers", &|count| round_robin(&buffers[..count]))?;
    let whole = Buffer::zeroed(many * ITEMS);
    let slices: Vec<_> =
        (0..many).map(|index| whole.slice(index * ITEMS..(index + 1) * ITEMS)).collect();
    tenfold("slices of a buffer", &|count| round_robin(&slices[..count]))?;
    tenfold("commands behind a host accessor", &|count| {
        let mut accessor = Some(input.host_write()?);
        bench.time(count, |step| {
            let event = increment(queue, &input, &buffers[0]);
            accessor.take_if(|_| step + 1 == count);
            event
        })
    })?;

    let before = resident_kib()?;
    let submits = 100 * many / (sizes.rounds + 1);
    let sample = || bench.time(submits, |step| increment(queue, &input, &slices[step % 3]));
    let time = bench.medians(&[&sample])?[0];
    let name = format!("{} submits, which took {} KiB more", 100 * many, resident_kib()? - before);
    print_row(&name, time, None);
    Ok(())
}

fn resident_kib() -> Result<i64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim().trim_end_matches(" kB").parse()?)
}
