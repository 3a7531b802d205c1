//! Rejects a kernel that definitely dereferences a host address, or stores a device address in a
//! buffer.

use super::dereferenced_by;
use crate::analysis::origin::Access;
use crate::analysis::points_to::{AbstractWord, HostMemory, PointsTo};
use crate::diagnostic::Result;
use crate::llvm::{Module, Value};
use crate::passes::check::refusal::refuse;

pub(super) fn run<'m>(module: &'m Module, points_to: &PointsTo<'m>) -> Result<()> {
    for instruction in module.definitions().into_iter().flat_map(Value::instructions) {
        for (pointer, what) in dereferenced_by(instruction) {
            let (how, help) = match points_to.host_address(pointer) {
                Some(HostMemory::Captures) => (
                    "captured",
                    "capture the value itself, name the static or function inside the kernel, or use a buffer",
                ),
                Some(HostMemory::Buffer | HostMemory::Elements) => {
                    ("read from a buffer", "store an index in the buffer instead")
                }
                None => continue,
            };
            let message = format!(
                "a kernel cannot follow a {what} that it {how}: it points into the host's memory"
            );
            return Err(refuse(instruction, message, help));
        }
        let memory =
            Access::of(instruction).written.and_then(|to| points_to.pointer(to).host_memory());
        let is_refused = |word: &AbstractWord<'m>| match memory {
            Some(HostMemory::Buffer) => word.is_device_address(),
            // If the word may be null, the kernel may only ever store the enum variant that has no
            // address.
            Some(HostMemory::Elements) => word.is_device_address() && !word.null,
            Some(HostMemory::Captures) | None => false,
        };
        if points_to.written(instruction).iter().any(is_refused) {
            let message = "a kernel cannot store a reference or a pointer in a buffer: it means nothing on the host";
            return Err(refuse(instruction, message, "store the value, or an index, instead"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::parse;

    /// The error, if any, for a kernel that has a `%buffer`, a `%pair` of words on the stack and a
    /// `%flag`.
    fn fault(body: &str) -> String {
        let module = parse(&format!(
            "declare ptr @sycl.global_address(i64) declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
             @text = constant i8 0
             @names = constant [2 x {{ ptr, i64 }}] [{{ ptr, i64 }} {{ ptr @text, i64 1 }}, {{ ptr, i64 }} {{ ptr @text, i64 1 }}]
             define i8 @read(ptr %place) {{ %p = load ptr, ptr %place  %v = load i8, ptr %p  ret i8 %v }}
             define void @main_kernel(ptr %captures) {{
               %pair = alloca [2 x i64]  %second = getelementptr i8, ptr %pair, i64 8
               %word = load i64, ptr %captures  %flag = trunc i64 %word to i1
               %buffer = call ptr @sycl.global_address(i64 %word)
               {}
               ret void
             }}",
            body.replace("COPY(", "call void @llvm.memcpy.p0.p0.i64(")
        ));
        super::run(&module, &super::PointsTo::of(&module))
            .err()
            .map(|error| error.message)
            .unwrap_or_default()
    }

    #[test]
    fn a_host_address_is_tracked_through_integers_copies_and_calls() {
        assert!(fault("%p = inttoptr i64 %word to ptr  load i8, ptr %p").contains("captured"));
        assert!(fault("%f = load ptr, ptr %buffer  call void %f()").contains("function pointer"));
        let beside = "store ptr @text, ptr %pair  COPY(ptr %second, ptr %buffer, i64 8, i1 false)";
        assert!(fault(&format!("{beside} call i8 @read(ptr %second)")).contains("from a buffer"));
        assert_eq!(fault(&format!("{beside} call i8 @read(ptr %pair)")), "");
    }

    #[test]
    fn a_device_address_is_tracked_into_a_buffer() {
        let stores = |body: &str| fault(body).contains("cannot store");
        assert!(stores("%a = ptrtoint ptr %pair to i64  store i64 %a, ptr %buffer"));
        let row = "%row = getelementptr { ptr, i64 }, ptr @names, i64 %word";
        assert!(stores(&format!("{row} COPY(ptr %buffer, ptr %row, i64 16, i1 false)")));
        let length = "%len = getelementptr i8, ptr %row, i64 8";
        assert!(!stores(&format!("{row} {length} COPY(ptr %buffer, ptr %len, i64 8, i1 false)")));
    }

    #[test]
    fn a_funnel_shift_moves_bytes() {
        for shift in ["fshl.i64(i64 0, i64 %word, i64 56)", "fshr.i64(i64 %word, i64 0, i64 8)"] {
            let module = parse(&format!(
                "define i64 @main_kernel(ptr %captures) {{
                   %word = load i64, ptr %captures  %moved = call i64 @llvm.{shift}  ret i64 %moved
                 }}"
            ));
            let result = crate::ir::builtin::kernel(&module).entry_block().terminator().operand(0);
            assert!(super::PointsTo::of(&module).pointer(result).may_be_from_host);
        }
    }

    #[test]
    fn a_number_may_share_a_word_with_an_address() {
        let either =
            "%number = inttoptr i64 %word to ptr  %p = select i1 %flag, ptr %number, ptr @text
            load i8, ptr %p  %back = ptrtoint ptr %p to i64  store i64 %back, ptr %buffer";
        assert_eq!(fault(either), "");
    }
}
