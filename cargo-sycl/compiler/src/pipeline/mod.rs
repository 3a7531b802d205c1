//! The stages, in order.
//!
//! [`program`] imports all kernels together. [`kernel`] checks one and removes its calls, and then looks in the
//! cache. If it is not there, [`variants`] compiles it for each target.

pub(crate) mod variants;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use sycl_abi::failure::Site;
use sycl_abi::table::Kernel;

use crate::analysis::group_sizes::{self, GroupSize};
use crate::analysis::{self, unwinding};
use crate::bitcode::Index;
use crate::diagnostic::{Diagnostic, Frame, Result};
use crate::ir::sites::Sites;
use crate::job::{Job, Observer, Progress};
use crate::llvm::{Context, Module};
use crate::passes::check::{host_services, lost_writes, pointers, races};
use crate::passes::import::collect::{self, Reach, Request};
use crate::passes::import::extract::{self, Extracted};
use crate::passes::import::simplify;
use crate::passes::kernel::heap::{self, Allocator};
use crate::passes::kernel::{calls, fast_math, hierarchy};
use crate::stages::Stages;
use crate::{cache, symbol};

/// All kernels in one module, so that the functions that they share are simplified once.
pub(crate) struct Program<'a> {
    index: &'a Index<'a>,
    simplified: Simplified,
    group_sizes: HashMap<String, GroupSize>,
    thread_free_entries: HashSet<String>,
    /// Imported for the first kernel that allocates.
    allocator: OnceLock<Result<Allocator>>,
}

impl Program<'_> {
    fn allocator(&self) -> Result<&Allocator> {
        let import = || {
            let symbols: Option<Vec<_>> =
                heap::OPERATIONS.iter().map(|(_, name)| self.index.support(name)).collect();
            let entries =
                &symbols.ok_or_else(|| Diagnostic::internal("the allocator is missing"))?;
            let request = Request { index: self.index, entries, zeroes_undefined: false };
            let bitcode = Simplified::of(request, &Stages::new(None, "allocator"))?.bitcode;
            Ok(Allocator { bitcode, symbols: std::array::from_fn(|at| entries[at].to_owned()) })
        };
        self.allocator.get_or_init(import).as_ref().map_err(Clone::clone)
    }
}

pub(crate) fn program<'a>(index: &'a Index<'a>, job: &Job) -> Result<Program<'a>> {
    let request = Request { index, entries: index.entries(), zeroes_undefined: false };
    let (simplified, thread_free) = rayon::join(
        || Simplified::of(request, &Stages::new(job.dump.as_deref(), "program")),
        || unwinding::thread_free_entries(index),
    );
    let (simplified, group_sizes) = (simplified?, group_sizes::of(index)?);
    let (thread_free_entries, allocator) = (thread_free?, OnceLock::new());
    Ok(Program { index, simplified, group_sizes, thread_free_entries, allocator })
}

struct Simplified {
    bitcode: Vec<u8>,
    sites: Vec<Site>,
}

impl Simplified {
    fn of(request: Request<'_>, stages: &Stages) -> Result<Self> {
        let (mut module, mut sites) = (Module::new(&Context::without_names()), Sites::default());
        collect::run(&mut module, request, Reach::Calls)?;
        let prefix = if request.zeroes_undefined { "cleared-" } else { "" };
        stages.done(&format!("{prefix}collect"), &module)?;
        lost_writes::run(&module)?;
        simplify::run(&mut module, request, &mut sites)?;
        stages.done(&format!("{prefix}simplify"), &module)?;
        Ok(Self { bitcode: module.bitcode(), sites: sites.list().to_vec() })
    }

    fn extract(&self, entry: &str) -> Result<Extracted> {
        extract::run(&Context::without_names(), &self.bitcode, entry, &self.sites)
    }
}

/// Runs the passes from extraction up to the pointer analysis.
fn analyse_pointers(module: &mut Module) -> Result<pointers::Analysis<'_>> {
    races::freeze(module);
    heap::promote::run(module)?;
    hierarchy::formatting::run(module);
    heap::group_scope::run(module);
    Ok(pointers::Analysis::of(module))
}

/// Lowers one kernel. `frame` is given its location as soon as that is known.
pub(crate) fn kernel(
    program: &Program<'_>,
    entry: &str,
    frame: &mut Frame,
    job: &Job,
    observer: &dyn Observer,
) -> Result<Kernel> {
    let mut kernel = program.simplified.extract(entry)?;
    frame.location =
        extract::location(&kernel.module, symbol::kernel_name(&symbol::demangle(entry)));
    let stages = Stages::new(
        job.dump.as_deref(),
        &format!("{} {:04x}", frame.function, kernel.key.0[0] as u16),
    );
    stages.done("extract", &kernel.module)?;
    let mut analysis = analyse_pointers(&mut kernel.module)?;
    if analysis.may_escape() {
        // The address may only be in undefined bytes, such as padding. Import the kernel again with
        // those zeroed, which is possible only before simplification.
        let request = Request { index: program.index, entries: &[entry], zeroes_undefined: true };
        kernel = Simplified::of(request, &stages)?.extract(entry)?;
        analysis = analyse_pointers(&mut kernel.module)?;
    }
    analysis.enforce(&mut kernel.sites, frame.location.as_ref())?;
    calls::resolve(&mut kernel.module, &mut kernel.sites)?;
    host_services::run(&kernel.module)?;
    fast_math::run(&kernel.module);
    let causes = analysis::feature_uses::of(&kernel.module);
    let (allocator, location) = (|| program.allocator(), frame.location.as_ref());
    heap::link(&mut kernel.module, allocator, &mut kernel.sites, location)?;
    stages.done("check", &kernel.module)?;
    calls::flatten(&mut kernel.module, &mut kernel.sites)?;
    heap::scopes::run(&kernel.module);
    pointers::finish(&mut kernel.module)?;
    stages.done("calls", &kernel.module)?;

    let group_size = program.group_sizes.get(&symbol::demangle(entry)).copied();
    let is_thread_free = program.thread_free_entries.contains(entry);
    // The cache key does not depend on source locations.
    let entry = job.cache.as_deref().filter(|_| !job.lines).map(|directory| {
        let code = format!("{group_size:?} {}", kernel.canonical_text());
        cache::Entry::new(directory, &job.formats, &code)
    });
    let cached = entry.as_ref().filter(|_| job.dump.is_none()).and_then(cache::Entry::read);
    observer.progress(if cached.is_some() { Progress::Fresh } else { Progress::Lowering }(
        &frame.function,
    ));
    let variants = match cached {
        Some(variants) => variants,
        None => {
            let variants = variants::compile(&mut kernel, group_size, job, &stages)?;
            entry.and_then(|entry| entry.write(&variants));
            variants
        }
    };
    Ok(Kernel {
        key: kernel.key,
        name: frame.function.clone(),
        location: frame.location.clone(),
        argument_size: kernel.argument_size,
        is_thread_free,
        sites: kernel.sites.list().to_vec(),
        causes,
        variants,
    })
}
