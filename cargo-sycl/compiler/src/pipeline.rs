//! The stages, in order.

use std::collections::{HashMap, HashSet};

use sycl_abi::failure::Site;
use sycl_abi::guard::Guard;
use sycl_abi::table::{Image, ImageFormat, Kernel, Variant};

use crate::analysis::group_sizes::{self, GroupSize};
use crate::analysis::unwinding;
use crate::bitcode::Index;
use crate::diagnostic::Result;
use crate::llvm::{Context, Machine, Module};
use crate::passes::collect::{Reach, Request};
use crate::passes::extract::Extracted;
use crate::passes::failures::Form;
use crate::passes::guard::Indices;
use crate::passes::local_memory::Layout;
use crate::passes::optimise::Launches;
use crate::passes::{
    arguments, calls, check, collect, collectives, constants, extract, failures, guard, hierarchy,
    hints, interpreter, lines, matrices, optimise, pointers, portable, races, relax, simplify,
    text, waits,
};
use crate::sites::Sites;
use crate::stages::Stages;
use crate::target::cpu;
use crate::{Frame, Job, Observer, Progress, analysis, cache, symbol, target};

/// All kernels in one module, so that what they share is simplified once.
pub(crate) struct Program<'a> {
    index: &'a Index<'a>,
    simplified: Simplified,
    group_sizes: HashMap<String, GroupSize>,
    unwinding_alone: HashSet<String>,
}

pub(crate) fn program<'a>(index: &'a Index<'a>, job: &Job) -> Result<Program<'a>> {
    let request = Request { index, entries: index.entries(), clears_unwritten: false };
    let (simplified, alone) = rayon::join(
        || Simplified::of(request, &Stages::new(job.dump.as_deref(), "program")),
        || unwinding::entries_alone(index),
    );
    let (simplified, group_sizes) = (simplified?, group_sizes::of(index)?);
    Ok(Program { index, simplified, group_sizes, unwinding_alone: alone? })
}

struct Simplified {
    bitcode: Vec<u8>,
    sites: Vec<Site>,
}

impl Simplified {
    fn of(request: Request<'_>, stages: &Stages) -> Result<Self> {
        let (mut module, mut sites) = (Module::new(&Context::without_names()), Sites::default());
        collect::run(&mut module, request, Reach::Calls)?;
        let prefix = if request.clears_unwritten { "cleared-" } else { "" };
        stages.done(&format!("{prefix}collect"), &module)?;
        simplify::run(&mut module, request, &mut sites)?;
        stages.done(&format!("{prefix}simplify"), &module)?;
        Ok(Self { bitcode: module.bitcode(), sites: sites.list().to_vec() })
    }

    fn extract(&self, entry: &str) -> Result<Extracted> {
        extract::run(&Context::without_names(), &self.bitcode, entry, &self.sites)
    }
}

/// Takes an extracted kernel as far as the analysis of its pointers.
fn analyse_pointers(module: &Module) -> pointers::Analysis<'_> {
    races::freeze(module);
    hierarchy::formatting::run(module);
    pointers::Analysis::of(module)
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
    let mut analysis = analyse_pointers(&kernel.module);
    if analysis.may_export() {
        // The address may lie in bytes that mean nothing, which only unsimplified code can tell.
        let request = Request { index: program.index, entries: &[entry], clears_unwritten: true };
        kernel = Simplified::of(request, &stages)?.extract(entry)?;
        analysis = analyse_pointers(&kernel.module);
    }
    analysis.enforce(&mut kernel.sites, frame.location.as_ref())?;
    calls::resolve(&mut kernel.module, &mut kernel.sites)?;
    check::services(&kernel.module)?;
    relax::run(&kernel.module);
    let causes = analysis::causes::of(&kernel.module);
    calls::flatten(&mut kernel.module, &mut kernel.sites)?;
    pointers::finish(&mut kernel.module)?;
    stages.done("calls", &kernel.module)?;

    let group_size = program.group_sizes.get(&symbol::demangle(entry)).copied();
    let unwinds_alone = program.unwinding_alone.contains(entry);
    // The key says nothing of where the code is written.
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
            let variants = variants(&mut kernel, group_size, job, &stages)?;
            entry.and_then(|entry| entry.write(&variants));
            variants
        }
    };
    Ok(Kernel {
        key: kernel.key,
        name: frame.function.clone(),
        location: frame.location.clone(),
        argument_size: kernel.argument_size,
        unwinds_alone,
        sites: kernel.sites.list().to_vec(),
        causes,
        variants,
    })
}

fn variants(
    kernel: &mut Extracted,
    group_size: Option<GroupSize>,
    job: &Job,
    stages: &Stages,
) -> Result<Vec<Variant>> {
    let prepare = |module: &mut Module, formats, prefix| -> Result<_> {
        let (machine, mut layout) = (Machine::nvptx()?, hierarchy::run(module)?);
        collectives::scratch::run(module, &mut layout)?;
        stages.done(&format!("{prefix}hierarchy"), module)?;
        match job.lines {
            true => lines::keep(module),
            false => module.strip_debug_info(),
        }
        optimise::prepare(module, &machine, kernel.argument_size, kernel.argument_align)?;
        stages.done(&format!("{prefix}prepare"), module)?;
        Ok(Lowering { machine, layout, group_size, formats, stages })
    };
    let module = &mut kernel.module;
    let Some(mut fallback) = matrices::fork(module) else {
        return prepare(module, job.formats.clone(), "")?.variants(module);
    };
    let formats = matrices::with_units(&job.formats);
    let mut variants = match formats.is_empty() {
        true => Vec::new(),
        false => prepare(module, formats, "")?.variants(module)?,
    };
    matrices::require_units(&mut variants);
    // It has no guard, since its loops would be unrolled around every product.
    let lowering = prepare(&mut fallback, job.formats.clone(), "fallback-")?;
    variants.push(lowering.general(&fallback, "fallback")?);
    Ok(variants)
}

struct Lowering<'a> {
    machine: Machine,
    layout: Layout,
    group_size: Option<GroupSize>,
    formats: Vec<ImageFormat>,
    stages: &'a Stages,
}

impl Lowering<'_> {
    /// A guarded variant for each kind of index that a format wants, if there is a guard, and the general one.
    fn variants(&self, module: &Module) -> Result<Vec<Variant>> {
        let mut variants = Vec::new();
        for (indices, name) in [(Indices::Unsigned, "guarded"), (Indices::Signed, "guarded-signed")]
        {
            let mut formats = self.formats.clone();
            formats.retain(|&format| Indices::for_format(format) == indices);
            if formats.is_empty() {
                continue;
            }
            let (fast, mut wide) = (module.clone(), None);
            let guard = guard::run(&fast, self.group_size, indices, |it| wide = Some(it.clone()));
            let Some((guard, wide)) = guard.zip(wide) else { break };
            variants.push(self.variant(fast, &wide, Some(guard), &formats, name)?);
        }
        variants.push(self.general(module, "general")?);
        Ok(variants)
    }

    fn general(&self, module: &Module, name: &str) -> Result<Variant> {
        hints::run(module, false);
        self.variant(module.clone(), module, None, &self.formats, name)
    }

    /// GPUs get the kernel with `narrow` indices, and CPUs the `wide` one.
    fn variant(
        &self,
        narrow: Module,
        wide: &Module,
        guard: Option<Guard>,
        targets: &[ImageFormat],
        name: &str,
    ) -> Result<Variant> {
        let (launches, group_size) = match guard {
            Some(_) => (Launches::Guarded(self.group_size), self.group_size),
            None => (Launches::Any, None),
        };
        let (mut formats, mut sets) = (Vec::new(), Vec::new());
        for &format in targets {
            match format {
                ImageFormat::Cpu(set) => sets.push(set),
                _ => formats.push(format),
            }
        }
        let mut variant = if formats.is_empty() {
            Variant { local_bytes: local_bytes(self.layout), ..Variant::default() }
        } else {
            self.for_gpus(narrow, &formats, launches, name)?
        };
        let (layout, stages) = (self.layout, self.stages);
        let source = cpu::Source { module: wide, layout, group_size, stages, name };
        let (images, can_fail) = cpu::translate(source, &sets)?;
        variant.images.extend(images);
        let atomics = analysis::atomics::of(wide);
        Ok(Variant { guard, atomics, can_fail: can_fail || variant.can_fail, ..variant })
    }

    fn for_gpus(
        &self,
        mut module: Module,
        formats: &[ImageFormat],
        launches: Launches,
        name: &str,
    ) -> Result<Variant> {
        let mut layout = self.layout;
        let specialised = optimise::run(&mut module, &self.machine, layout, launches)?;
        arguments::split(&mut module)?;
        let constants = constants::run(&mut module)?;
        waits::mark(&mut module)?;
        collectives::meetings::run(&mut module)?;
        let form = Form::of(&module);
        failures::reserve(&module, form, &mut layout);
        self.stages.done(&format!("{name}-optimise"), &module)?;

        let mut images = Vec::new();
        let has_text = text::is_marked(&module);
        for formats in formats.chunk_by(|a, b| !has_text && target::share_passes(a, b)) {
            let (mut module, format) = (module.clone(), formats[0]);
            failures::run(&mut module, form, format)?;
            portable::run(&mut module, format)?;
            collectives::lanes::run(&mut module, &self.machine, format)?;
            let takes_turns = waits::any_spins(&module);
            waits::lower(&mut module)?;
            interpreter::reserve(&module, format, constants.bytes.len());
            // Variables that are about to go must not cost a parameter, for the address of scratch memory.
            module.run("function(sroa)", Some(&self.machine))?;
            let parameters = arguments::assign(&module, format);
            optimise::tidy(&mut module, &self.machine)?;
            self.stages.done(&format!("{name}-{format}-failures"), &module)?;
            let bytecode = interpreter::run(&mut module, &self.machine, format, takes_turns)?;
            if !bytecode.is_empty() {
                self.stages.done(&format!("{name}-{format}-interpreter"), &module)?;
            }
            let count = parameters.len();
            let codes =
                target::translate(formats, module, &self.machine, count, self.stages, name)?;
            images.extend(formats.iter().zip(codes).map(|(&format, code)| Image {
                format,
                code: code.bytes,
                needs: code.needs,
                parameters: parameters.clone(),
                constants: [&constants.bytes[..], &bytecode].concat(),
                relocations: constants.relocations.clone(),
            }));
        }
        Ok(Variant {
            guard: None,
            can_fail: failures::can_fail(&module, form),
            local_bytes: local_bytes(layout),
            specialised,
            images,
            ..Variant::default()
        })
    }
}

fn local_bytes(layout: Layout) -> u32 {
    layout.bytes().try_into().unwrap_or(u32::MAX)
}
