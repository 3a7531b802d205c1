//! Finds the work-group sizes that the host code passes as constants when it launches a kernel.
//!
//! A driver learns the size too, but too late to unroll an item loop or fold a comparison of an id
//! as well as LLVM does. The result is only a prediction, which the kernel's guard checks at each
//! launch.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::bitcode::Index;
use crate::diagnostic::Result;
use crate::llvm::{Context, Linkage, Module, Value};
use crate::symbol;

/// A work-group's extent in the hardware's dimensions.
pub(crate) type GroupSize = [u32; 3];

/// No known device has larger work-groups, and the runtime launches none.
pub(crate) const MAX_GROUP_SIZE: u32 = 1024;

/// Maps the path of a kernel's entry to its group size, if all its launches with a constant size
/// agree.
pub(crate) fn of(index: &Index<'_>) -> Result<HashMap<String, GroupSize>> {
    let in_unit =
        |&unit: &usize| launches(Module::parse(&Context::without_names(), index.bitcode(unit))?);
    let found: Vec<_> = index.launching_units().par_iter().map(in_unit).collect::<Result<_>>()?;
    let mut sizes = HashMap::new();
    for (entry, size) in found.into_iter().flatten() {
        let agreed = sizes.entry(entry).or_insert(Some(size));
        *agreed = agreed.filter(|&first| first == size);
    }
    Ok(sizes.into_iter().filter_map(|(entry, size)| Some((entry, size?))).collect())
}

fn launches(mut unit: Module) -> Result<Vec<(String, GroupSize)>> {
    keep_only_launchers(&unit);
    unit.run("globaldce", None)?;
    unit.strip_debug_info();
    unit.run(
        "always-inline,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>)",
        None,
    )?;
    let mut found = Vec::new();
    for (marker, entry) in markers(&unit) {
        for call in marker.calls() {
            let axes = call.arguments().into_iter().skip(1).map(|axis| {
                axis.as_u64().filter(|n| (1..=MAX_GROUP_SIZE.into()).contains(n)).map(|n| n as u32)
            });
            let size = axes.collect::<Option<Vec<_>>>().and_then(|axes| axes.try_into().ok());
            found.extend(size.map(|size| (entry.clone(), size)));
        }
    }
    Ok(found)
}

/// The instances of `expect_group_size`, each with the path of its kernel's entry.
fn markers(unit: &Module) -> Vec<(Value<'_>, String)> {
    let with_entry = |function: Value<'_>| function.with_name(symbol::entry_of_group_size_marker);
    unit.functions().into_iter().filter_map(|f| Some((f, with_entry(f)?))).collect()
}

/// Marks as `optnone` all functions but those that a marker call ends up in after inlining, so that
/// LLVM's passes skip them.
fn keep_only_launchers(unit: &Module) {
    let is_inlined = |function: &Value<'_>| function.has_attribute("alwaysinline");
    let mut pending: Vec<_> = markers(unit).into_iter().map(|(marker, _)| marker).collect();
    let mut launchers = HashSet::new();
    while let Some(function) = pending.pop() {
        // An `invoke` is inlined as a call is.
        let calls = function.users().into_iter().filter(|user| user.is_instruction());
        let callers = calls.map(|call| call.block().function());
        pending.extend(callers.filter(|&caller| launchers.insert(caller)).filter(is_inlined));
    }
    for function in unit.definitions() {
        if launchers.contains(&function) && !is_inlined(&function) {
            function.set_linkage(Linkage::External);
            continue;
        }
        function.set_linkage(Linkage::LinkOnceOdr);
        if !is_inlined(&function) {
            ["noinline", "optnone"].into_iter().for_each(|name| function.add_attribute(name));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_is_followed_through_a_variable_and_an_inlined_launch() {
        let marker = "_RINvNtCs1_8sycl_abi5entry17expect_group_sizehE";
        let unit = crate::testing::parse(&format!(
            "declare void @{marker}(ptr, i64, i64, i64) nounwind
             define internal void @launch(ptr %size) alwaysinline {{
               %x = load i64, ptr %size
               call void @{marker}(ptr null, i64 %x, i64 8, i64 1) ret void
             }}
             declare i32 @personality(...)
             define internal void @constant() personality ptr @personality {{
               %size = alloca i64  store i64 32, ptr %size
               invoke void @launch(ptr %size) to label %done unwind label %pad
               pad: %thrown = landingpad {{ ptr, i32 }} cleanup  resume {{ ptr, i32 }} %thrown
               done: ret void
             }}
             define void @variable(ptr %size) {{ call void @launch(ptr %size) ret void }}"
        ));
        assert_eq!(launches(unit).unwrap(), [("sycl_abi::entry::entry::<u8>".into(), [32, 8, 1])]);
    }
}
