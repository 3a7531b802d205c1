//! Tells LLVM what it cannot know of a kernel, and runs its optimiser with a GPU's costs.

use std::collections::HashSet;

use sycl_abi::guard::MAX_ITEMS;
use sycl_abi::launch::LaunchHeader;

use super::arguments::launch_word;
use super::local_memory::Layout;
use crate::Diagnostic;
use crate::analysis::group_sizes::{GroupSize, MAX_GROUP_SIZE};
use crate::analysis::origin::{Origin, argument_word, origins};
use crate::builtin::{self, Builtin};
use crate::diagnostic::Result;
use crate::llvm::{Builder, Machine, Module, Opcode, Space, Value};

/// The most words that a kernel has as constants. It reads any others at run time.
const MAX_SPECIALISED: usize = 256;

/// How many work-items a variant must cope with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Launches {
    /// At most [`MAX_ITEMS`] in each dimension, as every guard demands, and perhaps in groups of one size.
    Guarded(Option<GroupSize>),
    Any,
}

/// Needs the kernel in one function. Leaves it in the devices' data layout,
/// tidy enough for [`guard`](super::guard) to read, and with its loops still as they were written.
pub(crate) fn prepare(
    module: &mut Module,
    machine: &Machine,
    argument_size: u64,
    argument_align: u64,
) -> Result<()> {
    machine.adopt(module);
    let kernel = builtin::kernel(module);
    kernel.remove_attribute("alwaysinline");
    for (name, value) in [
        ("noalias", 0),
        ("readonly", 0),
        ("align", argument_align),
        ("dereferenceable", argument_size),
    ] {
        if value > 0 || name != "dereferenceable" {
            kernel.add_parameter_attribute(0, name, value);
        }
    }
    for call in Builtin::Specialised.calls(module) {
        if argument_word(call.operand(0)).is_none() {
            call.replace(call.operand(0));
        }
    }
    // Each link of a unit brought a copy of its unnamed constants, and a static may point to either.
    module.run("constmerge", None)?;
    // Threading makes a plain loop of an iterator's, and LLVM does not thread for a GPU's machine.
    let passes = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-simplify,\
        jump-threading,correlated-propagation,simplifycfg<no-speculate-blocks>)";
    module.run(passes, None)?;
    // Loops over the axes of an id are unrolled, since a guard cannot see through an array in memory.
    let passes = "function(\
        loop-unroll<no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=5>,\
        instcombine<no-verify-fixpoint>,simplifycfg<no-speculate-blocks>,sroa,early-cse<memssa>,\
        loop-simplify,instcombine<no-verify-fixpoint>,early-cse,adce)";
    Ok(module.run(passes, Some(machine))?)
}

/// Leaves only the builtins of targets, launch words, barriers and failures, and the kernel optimised.
/// Returns the offsets of the arguments that are specialised.
pub(crate) fn run(
    module: &mut Module,
    machine: &Machine,
    layout: Layout,
    launches: Launches,
) -> Result<Vec<u32>> {
    mark_invariant_loads(module);
    let specialised = specialise(module);
    layout.resolve_handles(module);
    lower_ids(module, launches)?;
    for builtin in [Builtin::GlobalAddress, Builtin::ReadOnlyAddress] {
        for call in builtin.calls(module) {
            call.replace(global_address(&Builder::before(call), call.operand(0)));
        }
    }
    hide_variables(module);
    hide_tables(module);
    hide_constant_addresses(module);
    module.run("function(infer-address-spaces,instsimplify)", Some(machine))?;
    run_without_vectorisers(module, machine)?;
    Ok(specialised)
}

/// A work-item is scalar, and the vectorisers make operations that no target has. LLVM's `default` pipeline
/// turns them on whatever its options say, but they leave a function with this attribute alone.
fn run_without_vectorisers(module: &mut Module, machine: &Machine) -> Result<()> {
    const NO_VECTORS: &str = "noimplicitfloat";
    module.definitions().into_iter().for_each(|function| function.add_attribute(NO_VECTORS));
    module.run("default<O3>", Some(machine))?;
    // It would also keep the code generator from merging loads and stores.
    module.definitions().into_iter().for_each(|function| function.remove_attribute(NO_VECTORS));
    Ok(())
}

/// Needs the builtins that make addresses, which say what memory a load reads.
pub(crate) fn mark_invariant_loads(module: &Module) {
    for load in builtin::kernel(module).instructions() {
        let plain = load.opcode() == Opcode::Load && load.ordering().is_none();
        if plain && origins(load.operand(0)).into_iter().all(|origin| origin.is_invariant()) {
            load.set_metadata("invariant.load", &[]);
        }
    }
}

/// Keeps variables generic, behind a `freeze` that goes after the spaces are inferred. LLVM replaces a
/// variable that is only a copy of a constant by that constant, and would still call it private.
fn hide_variables(module: &Module) {
    let instructions = builtin::kernel(module).instructions();
    for variable in instructions.into_iter().filter(|i| i.opcode() == Opcode::Alloca) {
        let users = variable.users();
        let hidden = Builder::after(variable).freeze(variable);
        for user in users.into_iter().filter(|user| !user.calls_prefix("llvm.lifetime.")) {
            user.replace_operand(variable, hidden);
        }
    }
}

/// Likewise for constant tables. LLVM infers no space at all for an address that comes from constants
/// alone, and leaves a null operand where that meets an address whose space it knows.
fn hide_tables(module: &Module) {
    let kernel = builtin::kernel(module);
    let start = Builder::at_start(kernel.entry_block());
    for user in kernel.instructions().into_iter().filter(|user| user.ty().space().is_some()) {
        for (index, table) in user.operands().into_iter().enumerate() {
            if matches!(user.opcode(), Opcode::GetElementPtr | Opcode::Phi | Opcode::Select)
                && table.is_constant()
                && origins(table) == [Origin::Constant]
            {
                user.set_operand(index, start.freeze(table));
            }
        }
    }
}

/// Likewise for any address that is computed from constants alone, such as a choice between a null and a
/// dangling pointer, or a phi that is never defined. Must come before each inference of address spaces.
pub(crate) fn hide_constant_addresses(module: &Module) {
    let kernel = builtin::kernel(module);
    let mut constant: HashSet<_> =
        kernel.instructions().into_iter().filter(|&i| !source_addresses(i).is_empty()).collect();
    let mut pending: Vec<_> = constant.iter().copied().collect();
    while let Some(address) = pending.pop() {
        let varies = |source: &Value<'_>| !source.is_constant() && !constant.contains(source);
        if source_addresses(address).iter().any(varies) && constant.remove(&address) {
            pending.extend(address.users());
        }
    }
    for address in kernel.instructions().into_iter().filter(|i| constant.contains(i)) {
        let mut choices = address.users();
        choices.retain(|user| !constant.contains(user) && !source_addresses(*user).is_empty());
        if !choices.is_empty() {
            let hidden = Builder::after(address).freeze(address);
            choices.into_iter().for_each(|choice| choice.replace_operand(address, hidden));
        }
    }
}

/// The operands from which LLVM infers the space of `address`, if it is a generic pointer.
fn source_addresses(address: Value<'_>) -> Vec<Value<'_>> {
    let is_generic = |value: &Value<'_>| value.ty().space() == Some(Space::Generic);
    match address.opcode() {
        Opcode::GetElementPtr | Opcode::Phi | Opcode::Select if is_generic(&address) => {
            address.operands().into_iter().filter(is_generic).collect()
        }
        _ => Vec::new(),
    }
}

/// The generic pointer to an address in device memory.
pub(crate) fn global_address<'m>(builder: &Builder<'m>, address: Value<'m>) -> Value<'m> {
    let module = builder.module();
    let global = builder.cast(Opcode::IntToPtr, address, module.pointer(Space::Global));
    builder.cast(Opcode::AddrSpaceCast, global, module.pointer(Space::Generic))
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

fn lower_ids(module: &Module, launches: Launches) -> Result<()> {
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
            let (least, most) = match launches {
                Launches::Guarded(Some(size)) => {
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
                let ty = module.int(if launches == Launches::Any { 64 } else { 32 });
                id =
                    builder.binary(Opcode::Add, builder.resize(id, ty), builder.resize(offset, ty));
            }
            call.replace(builder.resize(id, call.ty()));
        }
    }
    Ok(())
}

/// Cleans up after the passes that follow the optimiser, without changing what meets at a barrier.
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
               start: br label %turn
               turn: %i = phi i64 [0, %start], [%next, %same]
               %p = getelementptr i8, ptr %a, i64 %i  %x = load i8, ptr %p
               %q = getelementptr i8, ptr %b, i64 %i  %y = load i8, ptr %q
               %equal = icmp eq i8 %x, %y  br i1 %equal, label %same, label %end
               same: %next = add i64 %i, 1  %more = icmp ult i64 %next, 256  br i1 %more, label %turn, label %end
               end: %first = phi i64 [%i, %turn], [256, %same]  ret i64 %first
             }",
        );
        let machine = Machine::nvptx().unwrap();
        machine.adopt(&mut module);
        super::run_without_vectorisers(&mut module, &machine).unwrap();
        assert!(!definitions(&module).contains(" x i8>"), "{module}");
    }

    #[test]
    fn an_address_made_of_constants_may_meet_one_in_a_known_space() {
        let dangling = "ptr inttoptr (i64 1 to ptr)";
        for constant in [
            format!("select i1 %c, ptr null, {dangling}"),
            format!("getelementptr i8, {dangling}, i64 %n"),
            "phi ptr [undef, %start], [%constant, %turn]".into(),
        ] {
            let mut module = parse(&format!(
                "declare i1 @more()
                 define void @main_kernel(ptr addrspace(1) %buffer, i1 %c, i64 %n) {{
                   start: %known = addrspacecast ptr addrspace(1) %buffer to ptr  br label %turn
                   turn: %either = phi ptr [%known, %start], [%constant, %turn]
                   %constant = {constant}  store i8 1, ptr %either
                   %more = call i1 @more()  br i1 %more, label %turn, label %end
                   end: ret void
                 }}"
            ));
            super::hide_constant_addresses(&module);
            module.run("function(infer-address-spaces)", Some(&Machine::nvptx().unwrap())).unwrap();
            assert!(definitions(&module).contains("store i8 1, ptr %either"), "{module}");
        }
    }
}
