//! `cargo sycl replay --against`: finds the first SPIR-V value of a kernel that differs between two
//! devices.
//!
//! The reference device runs instrumented copies of the image, with a *probe* that records each value.
//! A probe changes what a driver's optimiser sees, and often hides a miscompilation. So the other
//! device runs copies with fewer and fewer probes, and only a copy whose results are still wrong
//! counts.

mod probes;
mod report;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use rspirv::dr::{self, Module};
use rspirv::spirv::Word as Id;
use serde::{Deserialize, Serialize};
use sycl_abi::table::Image;
use sycl_hal::{Allocation, Device, DeviceInfo};
use xxhash_rust::xxh3::xxh3_64;

use self::probes::Summary;
use super::bundle::Bundle;
use super::launch::{self, PreparedLaunch};
use crate::error::{Error, IoContext, Result};

/// A copy traces one value in so many. There are as many copies, so that each value is in one.
const STRIDES: [usize; 3] = [1, 11, 47];

/// The most that one copy traces on the reference. A driver's time grows faster than the code.
const VALUES_IN_A_COPY: usize = 200;

/// What the reference device computed.
#[derive(Serialize, Deserialize)]
pub(super) struct Trace {
    pub(super) device: String,
    /// Hashes of the image, and of the buffers after the launch.
    image: u64,
    results: u64,
    /// `None` for a value that is not the same in each run, such as a part of an address.
    values: BTreeMap<Id, Option<Summary>>,
}

impl Trace {
    pub(super) fn save(&self, file: &Path) -> Result<()> {
        fs::write(file, serde_json::to_vec(self)?).while_trying("write", file)
    }

    pub(super) fn open(file: &Path, image: &Image) -> Result<Self> {
        let trace =
            serde_json::from_slice::<Self>(&fs::read(file).while_trying("read", file)?).ok();
        let trace = trace.filter(|trace| trace.image == xxh3_64(&image.code));
        trace.ok_or_else(|| Error::TraceMismatch(file.into()))
    }
}

pub(super) struct Tracer<'a> {
    bundle: &'a Bundle,
    image: &'a Image,
    module: Module,
    values: Vec<Id>,
    /// Its one buffer starts with a summary for each value.
    launch: PreparedLaunch,
}

/// One run of a copy of the image.
struct Outcome {
    results: u64,
    values: HashMap<Id, Summary>,
}

impl<'a> Tracer<'a> {
    /// `image` is SPIR-V.
    pub(super) fn new(
        bundle: &'a Bundle,
        image: &'a Image,
        launch: &PreparedLaunch,
    ) -> Result<Self> {
        let module = dr::load_bytes(&image.code).map_err(|it| Error::NoTrace(it.to_string()))?;
        let values = probes::values(&module);
        let launch = launch.in_one_buffer(values.len() * Summary::BYTES);
        Ok(Self { bundle, image, module, values, launch })
    }

    /// Traces every value, twice and at different addresses.
    pub(super) fn record(&self, device: &dyn Device, info: &DeviceInfo) -> Result<Trace> {
        let name = format!("{} ({})", info.name, info.driver);
        let (here, there) = (self.allocate(device, info)?, self.allocate(device, info)?);
        let results = self.run(device, &here, &[])?.results;
        // Both allocations are likely to have this one.
        let high_half = Some(here[0].address() >> 32).filter(|&half| half != 0);
        let mut values = BTreeMap::new();
        for traced in self.values.chunks(VALUES_IN_A_COPY) {
            let (first, second) =
                (self.run(device, &here, traced)?, self.run(device, &there, traced)?);
            if first.results != results || second.results != results {
                return Err(Error::NoTrace(format!(
                    "its results on {name} differ from run to run"
                )));
            }
            for (id, summary) in first.values {
                let is_steady = summary == second.values[&id] && Some(summary.largest) != high_half;
                values.insert(id, is_steady.then_some(summary));
            }
        }
        let image = xxh3_64(&self.image.code);
        Ok(Trace { device: name, image, results, values })
    }

    /// A report on how `device` departs from the reference, or `None` if their results are the same.
    pub(super) fn compare(
        &self,
        device: &dyn Device,
        info: &DeviceInfo,
        reference: &Trace,
    ) -> Result<Option<String>> {
        let memory = self.allocate(device, info)?;
        if self.run(device, &memory, &[])?.results == reference.results {
            return Ok(None);
        }
        let mut seen = report::Observations::default();
        for stride in STRIDES.into_iter().filter(|&stride| stride <= self.values.len()) {
            for first in 0..stride {
                let traced: Vec<_> = self.values[first..].iter().copied().step_by(stride).collect();
                let outcome = self.run(device, &memory, &traced)?;
                seen.add(reference, outcome.values, outcome.results == reference.results);
            }
            if seen.is_conclusive(&self.module, reference) {
                break;
            }
        }
        Ok(Some(seen.report(&self.module, reference)))
    }

    fn allocate(&self, device: &dyn Device, info: &DeviceInfo) -> Result<Vec<Box<dyn Allocation>>> {
        if self.launch.inputs[0].bytes.len() as u64 > info.max_allocation {
            return Err(Error::NoTrace(format!(
                "its buffers do not fit in one allocation of {}",
                info.name
            )));
        }
        self.launch.allocate(device)
    }

    fn run(
        &self,
        device: &dyn Device,
        memory: &[Box<dyn Allocation>],
        traced: &[Id],
    ) -> Result<Outcome> {
        let (start, size) = (memory[0].address(), self.launch.inputs[0].bytes.len() as u64);
        let mut image = self.image.clone();
        if !traced.is_empty() {
            let code = probes::add(&self.module, traced, start..start + size);
            image.code = code.map_err(|error| Error::NoTrace(error.to_string()))?;
        }
        let kernel = launch::load(device, self.bundle, &image)?;
        let after = self.launch.run(device, &*kernel, memory)?;
        let (summaries, results) = after[0].split_at(self.values.len() * Summary::BYTES);
        let summaries = summaries.as_chunks().0.iter().map(Summary::decode);
        Ok(Outcome {
            results: xxh3_64(results),
            values: traced.iter().copied().zip(summaries).collect(),
        })
    }
}
