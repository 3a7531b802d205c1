//! LLVM's versions, and all that this compiler does differently from one to the next.
//!
//! The numbers of opcodes, kinds and the like are not here: [`numbering`](super::numbering) learns them.

use std::ffi::CStr;
use std::fmt;

use super::sys;

/// A release of LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LlvmVersion {
    /// Changes twice a year, and with it the IR and the C API.
    pub major: u32,
    minor: u32,
    patch: u32,
}

impl LlvmVersion {
    /// The major versions on which the whole test suite has passed. None that is older can be used.
    pub const TESTED: [u32; 2] = [22, 23];

    /// The version of a library, which is asked before any other of its functions is looked for.
    pub(super) fn of(library: &libloading::Library) -> Result<Self, &'static str> {
        let [major, minor, patch] = sys::version(library)?;
        Ok(Self { major, minor, patch })
    }

    /// LLVM command-line options that the C API has no other way to set. LLVM ignores unknown
    /// options, so the effect of each is checked: the first at load, and the others, which affect
    /// only speed, by the tests below.
    pub(super) fn options(self) -> Vec<&'static CStr> {
        let mut options = vec![
            // Work-group and private memory are small, so their addresses take one register, not two.
            c"-nvptx-short-ptr",
            // Drivers unroll too, and by then the group size is a constant. They cannot analyse a
            // loop that LLVM has already unrolled with a remainder.
            c"-unroll-runtime=false",
            c"-unroll-allow-partial=false",
        ];
        if self.major >= 23 {
            // `atom.add.f32` flushes subnormals, so LLVM would emit a compare-and-swap loop. The
            // device library uses it only where flushing cannot change the result.
            options.push(c"-nvptx-allow-ftz-atomics");
        }
        options
    }

    /// After 23, short pointers are an ABI of the target machine, and no longer an option.
    pub(super) fn nvptx_abi(self) -> &'static CStr {
        if self.major >= 24 { c"shortptr" } else { c"" }
    }

    /// Global value numbering without partial redundancy elimination.
    pub(crate) fn gvn_without_pre(self) -> &'static str {
        if self.major >= 23 { "gvn<no-scalar-pre;no-load-pre>" } else { "gvn<no-pre;no-load-pre>" }
    }
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use crate::llvm::Machine;
    use crate::testing::parse;

    #[test]
    fn a_float_is_added_atomically_by_one_instruction() {
        let module = parse(
            "define float @f(ptr addrspace(1) %cell, float %x) {
               %old = atomicrmw fadd ptr addrspace(1) %cell, float %x monotonic
               ret float %old
             }",
        );
        let ptx = Machine::nvptx().unwrap().assembly(module).unwrap();
        assert!(ptx.contains(".add.f32") && !ptx.contains(".cas."), "{ptx}");
    }

    #[test]
    fn a_loop_is_unrolled_whole_or_not_at_all() {
        for end in ["%count", "100000"] {
            let mut module = parse(&format!(
                "define void @f(ptr %cell, i32 %count) {{
                   start: br label %loop
                   loop: %i = phi i32 [0, %start], [%next, %loop]
                     store volatile i32 %i, ptr %cell
                     %next = add nuw i32 %i, 1
                     %more = icmp ult i32 %next, {end}
                     br i1 %more, label %loop, label %done
                   done: ret void
                 }}"
            ));
            module.run("default<O3>", Some(&Machine::nvptx().unwrap())).unwrap();
            assert_eq!(module.to_string().matches("store volatile").count(), 1, "{module}");
        }
    }
}
