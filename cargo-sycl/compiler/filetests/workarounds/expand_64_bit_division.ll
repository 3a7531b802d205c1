; A 64-bit division becomes a multiplication by a reciprocal.
; Device test: language::memory::loads_whose_indices_are_wide_quotients_and_remainders_stay_apart
; RUN: workaround<EXPAND_64_BIT_DIVISION,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: udiv i64
; CHECK: +  % = call i64 @sycl.umulhi.i64(i64 %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i64, ptr %data, align 8
  %quotient = udiv i64 %x, 10
  store i64 %quotient, ptr %data, align 8
  ret void
}
