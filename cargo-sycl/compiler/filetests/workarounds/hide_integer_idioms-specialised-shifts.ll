; Shifts by a specialised amount may turn out to swap two bytes, so the amount is mixed with an opaque zero.
; Device test: language::integers::two_bytes_are_swapped_by_specialised_shifts
; RUN: workaround<HIDE_INTEGER_IDIOMS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = call i1 @sycl.needs_opaque_zeros()
; CHECK: +  %left.i = shl
; CHECK: +  %right.i = lshr
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %amount = call i32 @sycl.specialised_constant(i32 0)
  %word = load i32, ptr %data
  %half = and i32 %word, 65535
  %left = shl i32 %half, %amount
  %right = lshr i32 %half, %amount
  %both = or i32 %left, %right
  %swapped = and i32 %both, 65535
  store i32 %swapped, ptr %data
  ret void
}
