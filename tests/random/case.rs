//! Launches one random kernel and compares its outcomes with the host's.

use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use crate::helpers::Words;

/// How many launches have a *victim*: one work-item that is allowed to panic.
const VICTIMS: usize = 4;

pub(crate) struct Case {
    pub(crate) items: usize,
    pub(crate) output: [usize; 2],
    pub(crate) aspects: &'static [Aspect],
    pub(crate) launch: Launch,
}

type Launch =
    for<'h> fn(Handler<'h>, Read<'h, Words>, Write<'h, u64, [usize; 2]>, Choice) -> Command<'h>;

/// What differs between the launches of a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    /// The global id of the work-item that may panic.
    pub(crate) victim: usize,
    /// An index into the input that is never used. Out of bounds, it rules out the guarded variant.
    pub(crate) far: usize,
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
        let reference = |&victim| {
            self.outcome(&host, &input, Choice { victim, far: 0 }).expect("a launch on the host")
        };
        let expected: Vec<Outcome> = victims.iter().map(reference).collect();
        assert!(expected[0].is_ok(), "the kernel panicked without a victim: {:?}", expected[0]);

        on_devices_with(self.aspects, |queue| {
            let choices = |&victim| [0, usize::MAX].map(|far| Choice { victim, far });
            for (index, choice) in victims.iter().flat_map(choices).enumerate() {
                println!("{}: {choice:?}", queue.device());
                match (&self.outcome(queue, &input, choice)?, &expected[index / 2]) {
                    (Ok(found), Ok(expected)) => assert_same(found, expected.iter().copied()),
                    (found, expected) => {
                        assert_eq!(found.as_ref().err(), expected.as_ref().err(), "{choice:?}");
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
        choice: Choice,
    ) -> sycl::Result<Outcome> {
        let output = Buffer::zeroed(self.output);
        let event = queue.submit(|h| {
            let (input, output) = (h.read(input), h.write(&output));
            (self.launch)(h, input, output, choice)
        })?;
        match event.wait() {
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
