//! Times the three forms of one piece of work, and checks them against rayon's.

use std::cell::RefCell;

use sycl::bytemuck::{self, Pod};
use sycl::prelude::*;
use sycl_benches::Result;
use sycl_benches::timing::{Clock, Launcher, Method};
use sycl_benches::vendor::Vendor;

/// The seconds that the chain, the form with `submit` and the peer take.
pub(crate) type Times = [f64; 3];

pub(crate) struct Harness {
    pub(crate) queue: Queue,
    /// `None` where the peer is rayon.
    pub(crate) thrust: Option<Vendor>,
    /// The 32-bit words in each input.
    pub(crate) len: usize,
    pub(crate) method: Method,
    pub(crate) clock: Clock,
}

/// A function of `cuda/iterators.cu`, for so many elements.
pub(crate) struct Thrust<'a> {
    pub(crate) name: &'a str,
    pub(crate) len: usize,
    pub(crate) inputs: &'a [&'a [u8]],
    pub(crate) answer: Answer,
}

/// Where Thrust leaves its result.
#[derive(Clone, Copy)]
pub(crate) enum Answer {
    Returned,
    FirstInput,
    /// An output of the first input's size.
    Output,
    /// So many elements of that output as it returns.
    StartOfOutput,
}

/// A result, as its bytes.
pub(crate) trait Outcome {
    fn bytes(&self) -> Result<Vec<u8>>;
}

impl Outcome for u64 {
    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(self.to_ne_bytes().into())
    }
}

impl<T: Pod> Outcome for Vec<T> {
    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(self).into())
    }
}

impl<T: PodElement> Outcome for Buffer<T> {
    fn bytes(&self) -> Result<Vec<u8>> {
        self.to_vec()?.bytes()
    }
}

struct Repeat<'a, F>(Option<&'a Queue>, F);

impl<F: Fn() -> sycl::Result<()>> Launcher for Repeat<'_, F> {
    fn run(&self, count: u32) -> Result<()> {
        (0..count).try_for_each(|_| self.1())?;
        Ok(self.0.map_or(Ok(()), Queue::wait)?)
    }
}

impl Harness {
    /// `rayon` leaves its result in `state`, whose memory it keeps from one run to the next.
    pub(crate) fn compare<R: Outcome, S: Outcome>(
        &self,
        chain: impl Fn(&Queue) -> sycl::Result<R>,
        by_hand: impl Fn(&Queue) -> sycl::Result<R>,
        (state, rayon): (S, impl Fn(&mut S)),
        Thrust { name, len, inputs, answer }: Thrust<'_>,
    ) -> Result<Times> {
        let (queue, state) = (&self.queue, RefCell::new(state));
        rayon(&mut state.borrow_mut());
        let expected = state.borrow().bytes()?;
        let check = |form, found: Vec<u8>| match found == expected {
            true => Result::Ok(()),
            false => Err(format!("{form} gives another result than rayon").into()),
        };
        // SAFETY: each function stays within its inputs, and within an output of the first one's size.
        let prepare = |it| unsafe { Vendor::prepare(it, name, &[len], inputs, &[inputs[0].len()]) };
        let thrust = self.thrust.as_ref().map(prepare).transpose()?;
        let rayon = Repeat(None, || {
            rayon(&mut state.borrow_mut());
            Ok(())
        });
        let launchers: [&dyn Launcher; 3] = [
            &Repeat(Some(queue), || chain(queue).map(drop)),
            &Repeat(Some(queue), || by_hand(queue).map(drop)),
            thrust.as_ref().map_or(&rayon, |thrust| thrust),
        ];
        let mut times = [0.0; 3];
        for (seconds, time) in times.iter_mut().zip(self.method.measure_by(self.clock, &launchers))
        {
            *seconds = time?.median;
        }
        check("the chain", chain(queue)?.bytes()?)?;
        check("`submit`", by_hand(queue)?.bytes()?)?;
        if let Some(thrust) = &thrust {
            let found = match answer {
                Answer::Returned => thrust.returned()?.bytes()?,
                Answer::FirstInput => thrust.array(0)?,
                Answer::Output => thrust.output(0)?,
                Answer::StartOfOutput => thrust.output(0)?
                    [..thrust.returned()? as usize * (inputs[0].len() / len)]
                    .into(),
            };
            check("Thrust", found)?;
        }
        Ok(times)
    }
}
