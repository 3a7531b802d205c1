; A 64-bit multiple of a specialised value, which is a constant to the driver, is mixed with an opaque zero before it
; is converted.
; Device test: language::floats::specialised_integers_with_one_low_word_become_different_floats
; RUN: workaround<HIDE_CONVERTED_CONSTANTS,native>
; CHECK: ; nvptx
; CHECK: +  % = xor i64 %constant
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %argument.field = getelementptr i8, ptr %arguments, i64 8
  %argument = load i64, ptr %argument.field, align 8
  %word = call i64 @sycl.specialised(i64 %argument)
  %constant = mul i64 %word, 4294967297
  %float = uitofp i64 %constant to double
  store double %float, ptr %data, align 8
  ret void
}
