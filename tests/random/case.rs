//! Launches one random kernel and compares its outcomes with the host's.

use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use crate::vocabulary::Words;

/// How many launches allow one work-item to panic.
const VICTIMS: usize = 4;

type Output = Buffer<u64, [usize; 2]>;

pub(crate) struct Case {
    pub(crate) items: usize,
    pub(crate) output: [usize; 2],
    pub(crate) aspects: &'static [Aspect],
    /// The last argument is the global id of the work-item that may panic.
    pub(crate) launch: fn(&Queue, &Buffer<Words>, &Output, usize) -> sycl::Result<Event>,
}

/// The output, or the location and message of a panic.
type Outcome = Result<Vec<u64>, String>;

impl Case {
    pub(crate) fn compare_with_host(&self, seed: u64, source: &str) {
        // The test runner shows this only for a failure.
        let numbered: String =
            (1..).zip(source.lines()).map(|(n, l)| format!("{n:4} {l}\n")).collect();
        println!(
            "{numbered}\nbuild only this kernel with SYCL_RANDOM_SEED={seed} SYCL_RANDOM_COUNT=1"
        );

        let mut rng = fastrand::Rng::with_seed(seed);
        let input = (0..self.items).map(|_| std::array::from_fn(|_| word(&mut rng)));
        let input = Buffer::from_vec(input.collect());
        let mut victims = vec![usize::MAX, 0];
        victims.extend((1..VICTIMS).map(|_| rng.usize(..self.items)));

        let host = host_queue().expect("a queue on the host");
        let reference =
            |&victim| self.outcome(&host, &input, victim).expect("a launch on the host");
        let expected: Vec<Outcome> = victims.iter().map(reference).collect();
        assert!(expected[0].is_ok(), "the kernel panicked without a victim: {:?}", expected[0]);

        on_devices_with(self.aspects, |queue| {
            for (&victim, expected) in victims.iter().zip(&expected) {
                match (&self.outcome(queue, &input, victim)?, expected) {
                    (Ok(found), Ok(expected)) => assert_same(found, expected.iter().copied()),
                    (found, expected) => {
                        assert_eq!(
                            found.as_ref().err(),
                            expected.as_ref().err(),
                            "victim {victim}"
                        );
                    }
                }
            }
            Ok(())
        });
    }

    fn outcome(
        &self,
        queue: &Queue,
        input: &Buffer<Words>,
        victim: usize,
    ) -> sycl::Result<Outcome> {
        let output = Buffer::zeroed(self.output);
        match (self.launch)(queue, input, &output, victim)?.wait() {
            Ok(()) => Ok(Ok(output.to_vec()?)),
            Err(error) if error.kind() == ErrorKind::KernelPanic => {
                // The kernel's name is spelt differently on the host.
                let (text, device) = (error.to_string(), queue.device().to_string());
                let (_, rest) = text.split_once(&device).expect("an error that names the device");
                Ok(Err(rest.into()))
            }
            Err(error) => Err(error),
        }
    }
}

/// Random bits, or often a value at an edge of some integer type.
fn word(rng: &mut fastrand::Rng) -> u64 {
    match rng.u32(..8) {
        0 => rng.u64(..4),
        1 => rng.u64(..4).wrapping_neg(),
        2 => (1 << ((8 << rng.u32(..4)) - 1)) - rng.u64(..2),
        _ => rng.u64(..),
    }
}
