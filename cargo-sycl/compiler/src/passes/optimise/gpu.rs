//! The GPU optimisation pipeline: lowers ids and addresses, annotates ranges and invariant loads,
//! and runs `-O3` with a GPU's cost model.

use sycl_abi::guard::MAX_ITEMS;
use sycl_abi::launch::{Coarsening, LaunchHeader};

use super::address_spaces::{self, hide_constant_addresses};
use super::unroll;
use super::widen::{self, Aligned, Assumptions};
use crate::analysis::group_sizes::{GroupSize, MAX_GROUP_SIZE};
use crate::analysis::origin::{argument_word, origins};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::builtin::{self, Builtin};
use crate::ir::launch::{global_address, launch_word};
use crate::ir::local_memory::Layout;
use crate::llvm::{Builder, Machine, Module, Opcode, Value};
use crate::passes::kernel::text;
use crate::transform::prune;

/// The most argument words that become specialisation constants. Any others are read at run time.
const MAX_SPECIALISED: usize = 256;

/// The launches that a variant must support.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum VariantKind {
    /// At most [`MAX_ITEMS`] in each dimension, as every guard demands, and perhaps in groups of one size.
    Guarded(Option<GroupSize>),
    General,
}

/// What is done for a variant's accesses of buffers, after LLVM's optimiser.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessTuning {
    None,
    Unroll,
    /// Also merge accesses, for launches with aligned buffers.
    UnrollAndWiden,
}

/// What an optimised kernel needs of the runtime.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demands {
    /// The offsets of the arguments that are specialised.
    pub(crate) specialised: Vec<u32>,
    /// What the guard must also claim.
    pub(crate) aligned: Aligned,
    pub(crate) coarsening: Option<Coarsening>,
}

/// Leaves the kernel optimised, with no builtins but the targets' own, launch words, barriers and
/// failures.
pub(crate) fn run(
    module: &mut Module,
    machine: &Machine,
    layout: Layout,
    kind: VariantKind,
    tuning: AccessTuning,
) -> Result<Demands> {
    for hint in [Builtin::ExpectSerialItems, Builtin::Prefetch] {
        hint.calls(module).into_iter().for_each(Value::erase);
    }
    answer_is_cpu_target(module, false);
    mark_invariant_loads(module);
    let mut demands = Demands { specialised: specialise(module), ..Demands::default() };
    layout.resolve_handles(module);
    lower_ids(module, kind)?;
    for call in Builtin::ReadOnlyAddress.calls(module) {
        let builder = Builder::before(call);
        let address = Builtin::BoundedAddress.call(&builder, &call.arguments());
        call.replace(builder.cast(Opcode::AddrSpaceCast, address, call.ty()));
    }
    for call in Builtin::GlobalAddress.calls(module) {
        call.replace(global_address(&Builder::before(call), call.operand(0)));
    }
    address_spaces::infer(module, machine)?;
    run_without_vectorisers(module, machine)?;
    // Text code is large, and may be interpreted.
    if tuning != AccessTuning::None && !text::is_marked(module) {
        tune_accesses(module, machine, tuning, &mut demands)?;
    }
    for call in Builtin::BoundedAddress.calls(module) {
        call.replace(Builder::before(call).cast(Opcode::IntToPtr, call.operand(0), call.ty()));
    }
    Ok(demands)
}

/// Replaces each [`Builtin::IsCpuTarget`], and removes the code for the other answer.
pub(crate) fn answer_is_cpu_target(module: &Module, answer: bool) {
    let calls = Builtin::IsCpuTarget.calls(module);
    if !calls.is_empty() {
        calls.into_iter().for_each(|call| call.replace(module.bool(answer)));
        prune::run(builtin::kernel(module));
    }
}

fn tune_accesses(
    module: &mut Module,
    machine: &Machine,
    tuning: AccessTuning,
    demands: &mut Demands,
) -> Result<()> {
    let widens = tuning == AccessTuning::UnrollAndWiden;
    if widens {
        widen::run(module, Assumptions::Addresses, &mut demands.aligned);
    }
    demands.coarsening = unroll::coarsen(module, machine)?;
    if demands.coarsening.is_none() {
        unroll::run(module, machine)?;
    }
    if widens {
        // A struct gains too much to risk that on the length of a row.
        let may_assume =
            if demands.aligned.is_empty() { Assumptions::Strides } else { Assumptions::Addresses };
        widen::run(module, may_assume, &mut demands.aligned);
    }
    Ok(())
}

/// A work-item's code is scalar, and the vectorisers create operations that no target has. LLVM's
/// `default` pipeline enables them whatever its options say, but they skip a `noimplicitfloat`
/// function.
fn run_without_vectorisers(module: &mut Module, machine: &Machine) -> Result<()> {
    const NO_VECTORS: &str = "noimplicitfloat";
    module.definitions().into_iter().for_each(|function| function.add_attribute(NO_VECTORS));
    module.run("default<O3>", Some(machine))?;
    // It would also keep the code generator from merging loads and stores.
    module.definitions().into_iter().for_each(|function| function.remove_attribute(NO_VECTORS));
    Ok(())
}

/// Adds `!invariant.load`. Needs the address builtins not yet lowered, since they say what memory a
/// load reads.
pub(crate) fn mark_invariant_loads(module: &Module) {
    for load in builtin::kernel(module).instructions() {
        let plain = load.opcode() == Opcode::Load && load.ordering().is_none();
        if plain && origins(load.operand(0)).into_iter().all(|origin| origin.is_invariant()) {
            load.set_metadata("invariant.load", &[]);
        }
    }
}

fn specialise(module: &Module) -> Vec<u32> {
    let mut offsets = Vec::new();
    for call in Builtin::Specialised.calls(module) {
        let has_room = |offset: &u32| offsets.len() < MAX_SPECIALISED || offsets.contains(offset);
        let Some(offset) = argument_word(call.operand(0)).filter(has_room) else {
            call.replace(call.operand(0));
            continue;
        };
        let index = offsets.iter().position(|&known| known == offset).unwrap_or_else(|| {
            offsets.push(offset);
            offsets.len() - 1
        });
        let builder = Builder::before(call);
        let constant = Builtin::SpecialisedConstant.call(&builder, &[module.u32(index as u32)]);
        call.replace(builder.resize(constant, call.ty()));
    }
    offsets
}

fn lower_ids(module: &Module, kind: VariantKind) -> Result<()> {
    let ids = [
        (Builtin::LocalId, Builtin::HardwareLocalId),
        (Builtin::GroupSize, Builtin::HardwareGroupSize),
        (Builtin::GroupId, Builtin::HardwareGroupId),
    ];
    for (builtin, hardware) in ids {
        for call in builtin.calls(module) {
            let dimension = call.operand(0).as_u64().filter(|&dimension| dimension < 3);
            let dimension = dimension
                .ok_or_else(|| Diagnostic::internal("a dimension is not a constant"))?
                as u32;
            let (least, most) = match kind {
                VariantKind::Guarded(Some(size)) => {
                    (size[dimension as usize], size[dimension as usize])
                }
                _ => (1, MAX_GROUP_SIZE),
            };
            let range = match builtin {
                Builtin::LocalId => 0..most,
                Builtin::GroupSize => least..most + 1,
                _ => 0..MAX_ITEMS as u32,
            };
            if range.len() == 1 {
                call.replace(call.ty().constant(range.start));
                continue;
            }
            let builder = Builder::before(call);
            let mut id = hardware.call(&builder, &[call.operand(0)]);
            id.set_metadata("range", &[module.u32(range.start), module.u32(range.end)]);
            if builtin == Builtin::GroupId {
                let offset = launch_word(
                    &builder,
                    std::mem::offset_of!(LaunchHeader, group_offset) as u32 + 8 * dimension,
                );
                let ty = module.int(if kind == VariantKind::General { 64 } else { 32 });
                id =
                    builder.binary(Opcode::Add, builder.resize(id, ty), builder.resize(offset, ty));
            }
            call.replace(builder.resize(id, call.ty()));
        }
    }
    Ok(())
}

/// Cleans up after the lowering passes that follow the optimiser, without changing convergence at
/// barriers.
pub(crate) fn tidy(module: &mut Module, machine: &Machine) -> Result<()> {
    module.run("function(sroa,early-cse)", Some(machine))?;
    hide_constant_addresses(module);
    let passes =
        "function(infer-address-spaces,instcombine<no-verify-fixpoint>,simplifycfg,adce),globaldce";
    Ok(module.run(passes, Some(machine))?)
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::{definitions, parse};

    #[test]
    fn a_search_for_the_first_bytes_that_differ_stays_scalar() {
        let mut module = parse(
            "define i64 @main_kernel(ptr align 4 dereferenceable(256) %a, ptr align 4 dereferenceable(256) %b)
                 nofree nosync {
               start: br label %loop
               loop: %i = phi i64 [0, %start], [%next, %same]
               %p = getelementptr i8, ptr %a, i64 %i  %x = load i8, ptr %p
               %q = getelementptr i8, ptr %b, i64 %i  %y = load i8, ptr %q
               %equal = icmp eq i8 %x, %y  br i1 %equal, label %same, label %end
               same: %next = add i64 %i, 1  %more = icmp ult i64 %next, 256  br i1 %more, label %loop, label %end
               end: %first = phi i64 [%i, %loop], [256, %same]  ret i64 %first
             }",
        );
        let machine = Machine::nvptx().unwrap();
        machine.set_target(&mut module);
        super::run_without_vectorisers(&mut module, &machine).unwrap();
        assert!(!definitions(&module).contains(" x i8>"), "{module}");
    }

    #[test]
    fn an_address_made_of_constants_may_merge_with_one_in_a_known_space() {
        let dangling = "ptr inttoptr (i64 1 to ptr)";
        for constant in [
            format!("select i1 %c, ptr null, {dangling}"),
            format!("getelementptr i8, {dangling}, i64 %n"),
            "phi ptr [undef, %start], [%constant, %loop]".into(),
        ] {
            let mut module = parse(&format!(
                "declare i1 @more()
                 define void @main_kernel(ptr addrspace(1) %buffer, i1 %c, i64 %n) {{
                   start: %known = addrspacecast ptr addrspace(1) %buffer to ptr  br label %loop
                   loop: %either = phi ptr [%known, %start], [%constant, %loop]
                   %constant = {constant}  store i8 1, ptr %either
                   %more = call i1 @more()  br i1 %more, label %loop, label %end
                   end: ret void
                 }}"
            ));
            super::hide_constant_addresses(&module);
            module.run("function(infer-address-spaces)", Some(&Machine::nvptx().unwrap())).unwrap();
            assert!(definitions(&module).contains("store i8 1, ptr %either"), "{module}");
        }
    }
}
