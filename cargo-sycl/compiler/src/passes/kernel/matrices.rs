//! Splits a kernel that uses matrix units into a version for them and a fallback.
//!
//! The kernel has both implementations, behind a branch on a query: [`Builtin::HasMatrixUnits`] or
//! [`Builtin::HasBf16MatrixUnits`] for joint matrices, or [`Builtin::HasSm90a`].
//! Needs the kernel's calls flattened. Leaves no call of
//! the query, and no matrix operation in the fallback.

use sycl_abi::features::DeviceFeature;
use sycl_abi::table::Variant;

use crate::ir::builtin::Builtin;
use crate::llvm::{Builder, Module};
use crate::transform::prune;

/// Marks the variants as requiring the feature. That holds even without a matrix operation, since
/// the query was folded to true.
pub(crate) fn require(variants: &mut [Variant], feature: DeviceFeature) {
    let images = variants.iter_mut().flat_map(|variant| &mut variant.images);
    images.for_each(|image| image.needs.insert(feature));
}

/// Specialises `module` for a true answer to `query`, and returns the fallback if the kernel asks.
pub(crate) fn fork(module: &Module, query: Builtin) -> Option<Module> {
    let fallback = query.is_called_in(module).then(|| module.clone())?;
    if query == Builtin::HasBf16MatrixUnits {
        Builtin::Bf16Factors.call(&Builder::before(query.calls(module)[0]), &[]);
    }
    for (module, answer) in [(module, true), (&fallback, false)] {
        for call in query.calls(module) {
            call.replace(module.bool(answer));
        }
        module.definitions().into_iter().for_each(prune::run);
    }
    Some(fallback)
}

#[cfg(test)]
mod tests {
    use super::Builtin;
    use crate::testing::{definitions, parse};

    #[test]
    fn each_version_keeps_only_its_own_path() {
        let module = parse(
            "declare i1 @sycl.has_matrix_units() declare void @units() declare void @shuffles()
             define void @main_kernel() {
               start: %has = call i1 @sycl.has_matrix_units()  br i1 %has, label %yes, label %no
               yes: call void @units()  ret void
               no: call void @shuffles()  ret void
             }",
        );
        let fallback = super::fork(&module, Builtin::HasMatrixUnits).unwrap();
        let calls = |module| {
            let text = definitions(module);
            ["@units", "@shuffles", "@sycl."].map(|callee| text.contains(callee))
        };
        assert_eq!([&module, &fallback].map(calls), [[true, false, false], [false, true, false]]);
        assert!(super::fork(&module, Builtin::HasMatrixUnits).is_none());
    }
}
