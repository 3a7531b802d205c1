//! Random commands and transfers on random views, against the same on a vector.

use std::array;

use fastrand::Rng;
use sycl::AsView;
use sycl_tests::devices::host_queue;
use sycl_tests::prelude::*;

use super::numbered;

/// A view, and the position in its buffer of each element, in row-major order.
struct Modelled<const N: usize> {
    view: View<u16, [usize; N]>,
    extent: [usize; N],
    positions: Vec<usize>,
}

impl<const N: usize> Modelled<N>
where
    [usize; N]: Extent,
    [std::ops::Range<usize>; N]: sycl::Ranges<[usize; N]>,
{
    fn random(rng: &mut Rng, buffer: &Buffer<u16, [usize; N]>) -> Self {
        let positions = (0..buffer.len()).collect();
        let mut this = Self { view: buffer.as_view(), extent: buffer.extent(), positions };
        for _ in 0..rng.usize(1..5) {
            this = this.changed(rng);
        }
        this
    }

    fn changed(&self, rng: &mut Rng) -> Self {
        match rng.usize(..5) {
            0 | 1 => {
                let ranges = self.extent.map(|len| match rng.usize(..40) {
                    0 => len..len,
                    1..15 => 0..len,
                    _ => rng.usize(..=len / 2)..len - rng.usize(..=len / 3),
                });
                let extent = ranges.clone().map(|range| range.len());
                let old = |id: [usize; N]| array::from_fn(|at| ranges[at].start + id[at]);
                self.mapped(self.view.view(ranges.clone()), extent, old)
            }
            2 => {
                let steps = [(); N].map(|()| [1, 1, 1, 2, 2, 3, 5, usize::MAX][rng.usize(..8)]);
                let extent = array::from_fn(|at| self.extent[at].div_ceil(steps[at]));
                self.mapped(self.view.step_by(steps), extent, |id| {
                    array::from_fn(|at| id[at] * steps[at])
                })
            }
            3 => {
                let reversed = |id: [usize; N]| array::from_fn(|at| id[N - 1 - at]);
                self.mapped(self.view.transpose(), reversed(self.extent), reversed)
            }
            _ => {
                let mut order = array::from_fn(|at| at);
                rng.shuffle(&mut order);
                let old = |id: [usize; N]| {
                    array::from_fn(|old| id[order.iter().position(|&it| it == old).unwrap()])
                };
                self.mapped(self.view.permute(order), order.map(|old| self.extent[old]), old)
            }
        }
    }

    fn mapped(
        &self,
        view: View<u16, [usize; N]>,
        extent: [usize; N],
        old: impl Fn([usize; N]) -> [usize; N],
    ) -> Self {
        assert_eq!(view.extent(), extent);
        let position = |at| {
            let id = old(id_at(extent, at));
            self.positions[(0..N).fold(0, |at, it| at * self.extent[it] + id[it])]
        };
        Self { view, extent, positions: (0..extent.iter().product()).map(position).collect() }
    }

    /// The box of `extent` at a random place.
    fn cropped(&self, rng: &mut Rng, extent: [usize; N]) -> Self {
        let first: [usize; N] = array::from_fn(|at| rng.usize(..=self.extent[at] - extent[at]));
        let view = self.view.view(array::from_fn(|at| first[at]..first[at] + extent[at]));
        self.mapped(view, extent, |id| array::from_fn(|at| first[at] + id[at]))
    }

    fn values(&self, model: &[u16]) -> Vec<u16> {
        self.positions.iter().map(|&at| model[at]).collect()
    }

    fn store(&self, model: &mut [u16], values: impl IntoIterator<Item = u16>) {
        self.positions.iter().zip(values).for_each(|(&at, value)| model[at] = value);
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.positions.iter().any(|at| other.positions.contains(at))
    }

    /// One step that runs no kernel of this file's. Returns whether an overlap was refused.
    fn transfer(
        queue: &Queue,
        rng: &mut Rng,
        buffer: &Buffer<u16, [usize; N]>,
        model: &mut [u16],
    ) -> sycl::Result<bool> {
        let to = Self::random(rng, buffer);
        let len = to.positions.len();
        let start = rng.usize(..=len) * rng.usize(..2);
        let end = if rng.bool() { len } else { rng.usize(start..=len) };
        match rng.usize(..6) {
            0 => {
                let value = rng.u16(..);
                queue.submit(|h| h.fill(&to.view, value))?;
                to.store(model, vec![value; len]);
            }
            1 => {
                let values: Vec<_> = (start..end).map(|_| rng.u16(..)).collect();
                to.view.copy_from_slice(start, &values)?;
                to.positions[start..].iter().zip(values).for_each(|(&at, value)| model[at] = value);
            }
            2 => {
                let mut found = vec![0; end - start];
                to.view.copy_to_slice(start, &mut found)?;
                assert_eq!(found, to.values(model)[start..end], "{:?}", to.view);
                if start < len {
                    assert_eq!(to.view.get(id_at(to.extent, start))?, model[to.positions[start]]);
                }
            }
            3 => {
                let copy = to.view.to_buffer(queue)?;
                assert_holds(&copy, to.values(model))?;
                // Back in another shape, and so in another order.
                queue.submit(|h| h.copy(&copy.transpose(), &to.view))?;
                to.store(model, copy.transpose().to_vec()?);
            }
            _ => {
                let (from, to) = Self::alike(rng, buffer, &to);
                let copied = queue.submit(|h| h.copy(&from.view, &to.view));
                if from.overlaps(&to) {
                    error_of(copied, ErrorKind::InvalidAccess, &["used again"]);
                    return Ok(true);
                }
                copied?;
                to.store(model, from.values(model));
            }
        }
        assert_same(&to.view.to_vec()?, to.values(model));
        Ok(false)
    }

    /// Parts of a random view and of `other` with one extent.
    fn alike(rng: &mut Rng, buffer: &Buffer<u16, [usize; N]>, other: &Self) -> (Self, Self) {
        let this = Self::random(rng, buffer);
        let extent = array::from_fn(|at| this.extent[at].min(other.extent[at]));
        (this.cropped(rng, extent), other.cropped(rng, extent))
    }
}

fn id_at<const N: usize>(extent: [usize; N], at: usize) -> [usize; N] {
    array::from_fn(|it| at / extent[it + 1..].iter().product::<usize>() % extent[it])
}

#[test]
fn transfers_of_rectangles_agree_with_a_vector() {
    on_each_device(|queue| {
        let (mut rng, mut refusals) = (Rng::with_seed(2), 0);
        let queues = [queue, queue, &host_queue()?];
        for _ in 0..30 {
            // Some have too many rows for the runtime to track one by one.
            let buffer = numbered([rng.usize(1..12) << (4 * rng.usize(..2)), rng.usize(1..12)]);
            let mut model = buffer.to_vec()?;
            for _ in 0..12 {
                let queue = queues[rng.usize(..3)];
                refusals += usize::from(Modelled::transfer(queue, &mut rng, &buffer, &mut model)?);
            }
            assert_holds(&buffer, model)?;
        }
        assert!(refusals > 0);
        Ok(())
    });
}

#[test]
fn kernels_and_transfers_of_boxes_agree_with_a_vector() {
    on_each_device(|queue| {
        let (mut rng, mut verdicts) = (Rng::with_seed(3), [0; 2]);
        let queues = [queue, queue, &host_queue()?];
        for _ in 0..30 {
            let buffer = numbered([(); 3].map(|()| rng.usize(1..10)));
            let mut model = buffer.to_vec()?;
            for _ in 0..8 {
                let queue = queues[rng.usize(..3)];
                let other = Modelled::random(&mut rng, &buffer);
                let (from, to) = Modelled::alike(&mut rng, &buffer, &other);
                let tag = |[z, y, x]: [usize; 3]| (100 * z + 10 * y + x) as u16;
                let keeps = rng.bool();
                let submitted = if rng.bool() {
                    queue.submit(|h| {
                        let from = h.read(&from.view);
                        let to = if keeps { h.write(&to.view) } else { h.write_only(&to.view) };
                        h.parallel_for(to.extent(), move |id| {
                            to.set(id, if keeps { to.get(id) } else { 0 } ^ from[id] ^ tag(id))
                        })
                    })
                } else {
                    queue.submit(|h| {
                        let from = h.read(&from.view);
                        h.parallel_for_each(&to.view, move |id, to| {
                            *to = if keeps { *to } else { 0 } ^ from.get(id) ^ tag(id)
                        })
                    })
                };
                verdicts[usize::from(from.overlaps(&to))] += 1;
                if from.overlaps(&to) {
                    error_of(submitted, ErrorKind::InvalidAccess, &[]);
                } else {
                    submitted?;
                    let (old, read) = (to.values(&model), from.values(&model));
                    let new = |at: usize| {
                        (u16::from(keeps) * old[at]) ^ read[at] ^ tag(id_at(to.extent, at))
                    };
                    to.store(&mut model, (0..old.len()).map(new));
                }
                Modelled::transfer(queues[rng.usize(..3)], &mut rng, &buffer, &mut model)?;
            }
            assert_holds(&buffer, model)?;
        }
        assert!(verdicts.iter().all(|&count| count > 20), "{verdicts:?}");
        Ok(())
    });
}

#[test]
fn a_transfer_of_many_batches_moves_each_element() {
    on_each_device(|queue| {
        // The columns have long gaps, and the odd elements span more than one batch.
        let extent @ [rows, columns] = [130, 20_000];
        let memory = Usm::<u16>::device(queue.device(), rows * columns)?;
        let (matrix, mut model) = (memory.share().reshape(extent)?, vec![0; rows * columns]);
        let odd: Vec<_> = (0..model.len() / 2).map(|at| (at % 65_521) as u16).collect();
        memory.view(1..).step_by(2).copy_from_slice(0, &odd)?;
        odd.iter().enumerate().for_each(|(at, &value)| model[2 * at + 1] = value);
        matrix.column(4).copy_from_slice(0, &odd[..rows])?;
        (0..rows).for_each(|row| model[row * columns + 4] = odd[row]);

        assert_same(&matrix.column(7).to_vec()?, model[7..].iter().copied().step_by(columns));
        assert!(memory.step_by(3).to_vec()?.iter().eq(model.iter().step_by(3)));
        assert!(memory.to_vec()? == model);
        Ok(())
    });
}
