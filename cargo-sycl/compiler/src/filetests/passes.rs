//! The passes that a `RUN` line can name. One that depends on the target takes its name as an option.

use std::mem::offset_of;

use sycl_abi::launch::LaunchHeader;

use super::case::Case;
use super::targets::target_named;
use crate::analysis::specialisable;
use crate::diagnostic::Result;
use crate::ir::builtin::{self, Builtin};
use crate::ir::workarounds::Workarounds;
use crate::llvm::{Context, Module};
use crate::passes::check::{host_services, lost_writes, pointers, races};
use crate::passes::import::collect::{self, Reach, Request};
use crate::passes::import::{extract, host, merge_barriers, simplify, zero_undefined};
use crate::passes::kernel::{
    calls, collective_memory, fast_math, heap, hierarchy, line_info, matrices, text,
};
use crate::passes::legalise::{self, interpreter};
use crate::passes::lower::failures::{self, BarrierForm};
use crate::passes::lower::{
    arguments, constants, convergence, emulate, specialisation, spin_loops, sub_groups,
};
use crate::passes::optimise::gpu::{self, VariantKind};
use crate::passes::optimise::widen::{self, Assumptions};
use crate::passes::optimise::{elements, guard, hints, prepare, unroll};
use crate::transform::{demote, inline, latches, prune};

pub(super) fn run(case: &mut Case, name: &str, options: &[&str]) -> Result<()> {
    let target = || target_named(options.first().expect("this pass needs a target"));
    let native_ops = || target().capabilities().native_ops;
    let works_around = |flag| target().workarounds().contains(flag);
    let number = |index: usize| options[index].parse::<usize>().unwrap();
    let Case { module, machine, sites, layout, .. } = case;
    match name {
        "llvm" => module.run(&options.join(","), Some(machine))?,

        "demote" => module.definitions().into_iter().for_each(demote::run),
        "inline" => inline::run(module)?,
        "prune" => module.definitions().into_iter().for_each(|function| {
            prune::remove_unwinding(function);
            prune::run(function);
        }),

        "collect" | "simplify" | "extract" => import(case, name)?,
        "host" => {
            module.definitions().into_iter().for_each(|it| host::replace_host_code(it, &|_| true))
        }
        "order-zeros" => module.definitions().into_iter().for_each(host::order_zeros),
        "host-after-inlining" => _ = host::AfterInlining::default().run(module),
        "merge-barriers" => merge_barriers::run(module)?,
        "zero-undefined" => {
            module.definitions().into_iter().for_each(zero_undefined::clear);
            zero_undefined::clear_constants(module);
        }

        "lost-writes" => lost_writes::run(module)?,
        "races" => races::freeze(module),
        "pointers" => pointers::Analysis::of(module).enforce(sites, None)?,
        "host-services" => host_services::run(module)?,

        "resolve-calls" => calls::resolve(module, sites)?,
        "flatten-calls" => calls::flatten(module, sites)?,
        "promote" => heap::promote::run(module)?,
        "heap-group-scope" => heap::group_scope::run(module),
        "link-heap" => {
            let allocator = allocator();
            heap::link(module, || Ok(&allocator), sites, None)?
        }
        "heap-scopes" => heap::scopes::run(module),
        "item-heap" => heap::memory::place_in_item(module),
        "fast-math" => fast_math::run(module),
        "matrices" => {
            let fallback = matrices::fork(module, Builtin::HasMatrixUnits)
                .expect("the kernel has joint matrices");
            if options == ["fallback"] {
                *module = fallback;
            }
        }
        "hierarchy" => *layout = hierarchy::run(module)?,
        "hierarchy-formatting" => hierarchy::formatting::run(module),
        "collective-memory" => collective_memory::run(module, layout)?,
        "line-info" => line_info::keep(module),
        "text" => drop(text::mark(module)),

        "prepare" => prepare::run(module, machine, case.argument_size, 8)?,
        "guard" => {
            let (group_size, indices) = (case.group_size, target().capabilities().indices);
            let options = guard::Options {
                group_size,
                indices,
                is_optimistic: !options.contains(&"cautious"),
            };
            let guard = guard::run(module, options, |_| {}).map(|it| it.guard);
            case.say(format!("; guard: {guard:?}"));
        }
        "short-loops" => hints::choose_short_loops(module),
        "hints" => hints::run(module, options == ["guarded"]),
        "optimise" => {
            let kind = if options == ["guarded"] {
                VariantKind::Guarded(case.group_size)
            } else {
                VariantKind::General
            };
            let specialised =
                gpu::run(module, machine, *layout, kind, gpu::AccessTuning::None)?.specialised;
            case.say(format!("; specialised: {specialised:?}"));
        }
        "latches" => latches::merge(crate::ir::builtin::kernel(module)),
        "elements" => _ = elements::run(module),
        "coarsen" => {
            let coarsening = unroll::coarsen(module, machine)?;
            case.say(format!("; {coarsening:?}"));
        }
        "unroll" => unroll::run(module, machine)?,
        "widen" => {
            let may_assume =
                if options == ["strides"] { Assumptions::Strides } else { Assumptions::Addresses };
            let mut aligned = widen::Aligned::new();
            widen::run(module, may_assume, &mut aligned);
            case.say(format!("; aligned: {aligned:?}"));
        }
        "tidy" => gpu::tidy(module, machine)?,

        "split-arguments" => arguments::split(module)?,
        "assign-parameters" => {
            let offsets = arguments::assign(module, number(0));
            case.say(format!("; parameters: {offsets:?}"));
        }
        "constants" => {
            let constants = constants::run(module)?;
            case.say(format!(
                "; constants: {:?}, relocations: {:?}",
                constants.parts.concat(),
                constants.relocations
            ));
        }
        "specialisation" => {
            let integers = specialisable::of(module);
            let parameters = arguments::assign(module, usize::MAX);
            let specialisable = specialisation::run(module, &parameters, &integers);
            case.say(format!("; {specialisable:?}"));
        }
        "convergence" => _ = convergence::run(module)?,
        "mark-spin-loops" => spin_loops::mark(module)?,
        "lower-spin-loops" => {
            spin_loops::lower(module, works_around(Workarounds::VARY_POLLED_ADDRESSES))?
        }
        "failures" => {
            let form = BarrierForm::of(module);
            let options = failures::Options {
                voting_barrier: native_ops().voting_barrier,
                hide_unwritten_memory: works_around(Workarounds::HIDE_UNWRITTEN_LOCAL_MEMORY),
            };
            failures::reserve(module, form, layout);
            failures::run(module, form, options)?;
            case.say(format!("; barriers: {form:?}"));
        }
        "catch-failures" => failures::catch::run(module)?,
        "assume-no-failures" => failures::catch::assume_no_others(module),
        "drop-prologue" => drop_prologue(module)?,
        "emulate" => emulate::run(module, native_ops())?,
        "sub-groups" => sub_groups::run(module, machine, native_ops())?,

        "approximations" => legalise::approximations(builtin::kernel(module)),
        "scalars" => legalise::scalars(module, machine, target().workarounds())?,
        "interpreter" => {
            interpreter::reserve(module, 0);
            let bytecode = interpreter::run(module, machine, Workarounds::empty(), 0, false)?;
            case.say(format!("; bytecode: {} bytes", bytecode.len()));
        }
        _ => panic!("no pass is called `{name}`"),
    }
    Ok(())
}

/// An allocator whose functions are only declared, so that a file shows just their calls.
fn allocator() -> heap::Allocator {
    let symbols = heap::OPERATIONS.map(|(_, name)| name.replace("::", "."));
    heap::Allocator { bitcode: crate::testing::parse("").bitcode(), symbols }
}

/// Folds away the long prologue that `failures` gives every kernel, as for a launch that watches no other.
fn drop_prologue(module: &mut Module) -> Result<()> {
    for call in Builtin::LaunchWord.calls(module) {
        if call.operand(0).as_u64() == Some(offset_of!(LaunchHeader, watched) as u64) {
            call.replace(module.u64(0));
        }
    }
    Ok(module.run("function(mem2reg,early-cse,simplifycfg<no-speculate-blocks>)", None)?)
}

/// Imports the module's kernels, up to the pass called `last`.
fn import(case: &mut Case, last: &str) -> Result<()> {
    let (context, mut sites) = (Context::new(), std::mem::take(&mut case.sites));
    (case.module, case.sites) = case.as_program(|index| {
        let request = Request { index, entries: index.entries(), zeroes_undefined: false };
        let mut program = Module::new(&context);
        collect::run(&mut program, request, Reach::Calls)?;
        if last != "collect" {
            simplify::run(&mut program, request, &mut sites)?;
        }
        if last != "extract" {
            return Ok((program, sites));
        }
        let kernel = extract::run(&context, &program.bitcode(), index.entries()[0], sites.list())?;
        Ok((kernel.module, kernel.sites))
    })?;
    Ok(())
}
