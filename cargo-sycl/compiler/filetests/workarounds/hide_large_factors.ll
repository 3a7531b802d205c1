; A sign-extended value is multiplied by 2^31, as a shift. The shift's amount is mixed with an opaque zero.
; Device test: language::integers::a_signed_word_times_2_to_the_31_keeps_its_sign
; RUN: workaround<HIDE_LARGE_FACTORS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = xor i64 31, %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %wide = sext i32 %x to i64
  %product = shl nsw i64 %wide, 31
  store i64 %product, ptr %data, align 8
  ret void
}
