; A 128-bit shift by a variable becomes an optional shift by 64, and then one by less than 64.
; Device test: language::wide_integers::a_product_is_shifted_out_of_the_low_word_by_a_specialised_amount
; RUN: workaround<SHIFT_WHOLE_WORDS_FIRST,native>
; CHECK: ; nvptx
; CHECK: +  % = shl i128 %x
; CHECK: +  % = select i1
; CHECK: +  % = and i128 %amount
; CHECK: +  % = shl i128 %, %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i128, ptr %data, align 16
  %second = getelementptr i128, ptr %data, i64 1
  %amount = load i128, ptr %second, align 16
  %shifted = shl i128 %x, %amount
  store i128 %shifted, ptr %data, align 16
  ret void
}
