//! A problem: its arrays, its implementations, and what makes a result right.

use std::any::Any;
use std::cell::{RefCell, RefMut};

use sycl::bytemuck;
use sycl::prelude::*;

use crate::Result;
use crate::timing::Launcher;
use crate::vendor::{Vendor, VendorRun};

/// A `Vec` of any type that a device can hold.
trait Array: Any {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
    /// A `Buffer` with its elements.
    fn upload(&self) -> Box<dyn Any>;
    fn download(&mut self, buffer: &dyn Any) -> Result<()>;
}

impl<T: PodElement> Array for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }

    fn upload(&self) -> Box<dyn Any> {
        Box::new(Buffer::from_slice(self))
    }

    fn download(&mut self, buffer: &dyn Any) -> Result<()> {
        *self = typed::<Buffer<T>>(buffer).to_vec()?;
        Ok(())
    }
}

fn typed<T: Any>(array: &dyn Any) -> &T {
    array.downcast_ref().expect("an array is used with the type that it was declared with")
}

/// One device's copy of a problem's arrays.
pub struct Data {
    inputs: Vec<Box<dyn Any>>,
    outputs: Vec<Box<dyn Any>>,
}

impl Data {
    /// An input, by the order in which they were declared.
    pub fn input<T: PodElement>(&self, index: usize) -> &Buffer<T> {
        typed(&*self.inputs[index])
    }

    /// An output, likewise.
    pub fn output<T: PodElement>(&self, index: usize) -> &Buffer<T> {
        typed(&*self.outputs[index])
    }
}

/// A problem's outputs on the host.
pub struct Outputs(Vec<RefCell<Box<dyn Array>>>);

impl Outputs {
    /// An output. A peer may shorten it to the elements that count.
    pub fn get<T: PodElement>(&self, index: usize) -> RefMut<'_, Vec<T>> {
        RefMut::map(self.0[index].borrow_mut(), |array| {
            let array: &mut dyn Any = &mut **array;
            array.downcast_mut().expect("an output is used with the type that it was declared with")
        })
    }

    fn starts_with(&self, expected: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&expected.0);
        pairs.all(|(found, expected)| found.borrow().bytes().starts_with(expected.borrow().bytes()))
    }
}

type Submit<'a> = Box<dyn Fn(&Queue, &Data) -> sycl::Result<()> + 'a>;
type HostCode<'a> = Box<dyn Fn(&Outputs) + 'a>;
type Check<'a> = Box<dyn Fn(&Outputs) -> bool + 'a>;

/// What every implementation of an algorithm computes, at one size.
#[must_use]
pub struct Problem<'a> {
    inputs: Vec<&'a dyn Array>,
    outputs: Vec<Box<dyn Fn() -> Box<dyn Array>>>,
    submit: Submit<'a>,
    vendor: Option<(&'static str, Vec<usize>)>,
    peers: Vec<(&'static str, HostCode<'a>)>,
    check: Option<Check<'a>>,
}

impl<'a> Problem<'a> {
    /// One that we solve with `submit`.
    pub fn new(submit: impl Fn(&Queue, &Data) -> sycl::Result<()> + 'a) -> Self {
        let (inputs, outputs, peers) = Default::default();
        Self { inputs, outputs, submit: Box::new(submit), vendor: None, peers, check: None }
    }

    /// Adds an input.
    pub fn input<T: PodElement>(mut self, values: &'a Vec<T>) -> Self {
        self.inputs.push(values);
        self
    }

    /// Adds an output, which starts as zeros.
    pub fn output<T: PodElement>(mut self, len: usize) -> Self {
        self.outputs.push(Box::new(move || Box::new(vec![T::zeroed(); len])));
        self
    }

    /// Names the function in the family's CUDA C++, and what it is given as `sizes`.
    ///
    /// # Safety
    /// It stays within the inputs and the outputs.
    pub unsafe fn vendor(self, function: &'static str, sizes: &[usize]) -> Self {
        Self { vendor: Some((function, sizes.to_vec())), ..self }
    }

    /// Adds host code that fills the outputs. The first gives the right results, so it should be the fastest.
    pub fn peer(mut self, name: &'static str, code: impl Fn(&Outputs) + 'a) -> Self {
        self.peers.push((name, Box::new(code)));
        self
    }

    /// Says which results are right, where they need not be the first peer's.
    pub fn check(self, is_right: impl Fn(&Outputs) -> bool + 'a) -> Self {
        Self { check: Some(Box::new(is_right)), ..self }
    }

    fn new_outputs(&self) -> Outputs {
        Outputs(self.outputs.iter().map(|new| RefCell::new(new())).collect())
    }

    /// What fails unless it is given right results.
    pub(super) fn checker(&self) -> impl Fn(&dyn Implementation) -> Result<()> {
        let expected = self.check.is_none().then(|| self.new_outputs());
        expected.iter().for_each(|expected| self.peers[0].1(expected));
        move |implementation| {
            let is_right = |found: &Outputs| match (&self.check, &expected) {
                (Some(is_right), _) => is_right(found),
                (None, expected) => expected.as_ref().is_some_and(|it| found.starts_with(it)),
            };
            let found = implementation.results(self)?;
            if is_right(&found) { Ok(()) } else { Err("the result is wrong".into()) }
        }
    }

    pub(super) fn on<'p>(&'p self, queue: &'p Queue) -> Ours<'p> {
        let inputs = self.inputs.iter().map(|input| input.upload()).collect();
        let outputs = self.outputs.iter().map(|new| new().upload()).collect();
        Ours { queue, submit: &self.submit, data: Data { inputs, outputs } }
    }

    pub(super) fn on_host(&self) -> impl Iterator<Item = (&'static str, Peer<'_>)> {
        self.peers.iter().map(|(name, code)| (*name, Peer { code, outputs: self.new_outputs() }))
    }

    pub(super) fn on_vendor<'v>(&self, library: &'v Vendor) -> Result<VendorRun<'v>> {
        let (function, sizes) = self.vendor.as_ref().ok_or("it has no peer in CUDA C++")?;
        let inputs: Vec<_> = self.inputs.iter().map(|input| input.bytes()).collect();
        let outputs: Vec<_> = self.outputs.iter().map(|new| new().bytes().len()).collect();
        // SAFETY: the promise of `vendor`'s caller.
        unsafe { library.prepare(function, sizes, &inputs, &outputs) }
    }
}

/// Code that solves a problem, with its own copy of the data.
pub(super) trait Implementation: Launcher {
    /// Its outputs, after it has run.
    fn results(&self, problem: &Problem<'_>) -> Result<Outputs>;
}

pub(super) struct Ours<'p> {
    queue: &'p Queue,
    submit: &'p Submit<'p>,
    data: Data,
}

impl Launcher for Ours<'_> {
    fn run(&self, count: u32) -> Result<()> {
        (0..count).try_for_each(|_| (self.submit)(self.queue, &self.data))?;
        Ok(self.queue.wait()?)
    }
}

impl Implementation for Ours<'_> {
    fn results(&self, problem: &Problem<'_>) -> Result<Outputs> {
        let outputs = problem.new_outputs();
        let mut pairs = outputs.0.iter().zip(&self.data.outputs);
        pairs.try_for_each(|(array, buffer)| array.borrow_mut().download(&**buffer))?;
        Ok(outputs)
    }
}

pub(super) struct Peer<'p> {
    code: &'p HostCode<'p>,
    outputs: Outputs,
}

impl Launcher for Peer<'_> {
    fn run(&self, count: u32) -> Result<()> {
        (0..count).for_each(|_| (self.code)(&self.outputs));
        Ok(())
    }
}

impl Implementation for Peer<'_> {
    fn results(&self, problem: &Problem<'_>) -> Result<Outputs> {
        let outputs = problem.new_outputs();
        outputs.0.iter().zip(&self.outputs.0).for_each(|(new, own)| new.swap(own));
        Ok(outputs)
    }
}

impl Implementation for VendorRun<'_> {
    fn results(&self, problem: &Problem<'_>) -> Result<Outputs> {
        let outputs = problem.new_outputs();
        for (array, index) in outputs.0.iter().zip(problem.inputs.len()..) {
            self.download(index, array.borrow_mut().bytes_mut())?;
        }
        Ok(outputs)
    }
}
