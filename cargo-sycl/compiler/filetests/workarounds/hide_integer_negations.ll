; The zero of `0 - x`, and the 31 of a shift that broadcasts a sign, are mixed with an opaque zero.
; Device test: language::integers::the_least_integer_is_negative_when_negated
; RUN: workaround<HIDE_INTEGER_NEGATIONS>
; CHECK: ; spirv-kernel
; CHECK: +% = OpBitwiseXor
; CHECK: +% = OpSelect
; CHECK: +% = OpBitwiseXor
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %negated = sub i32 0, %x
  %sign = ashr i32 %negated, 31
  store i32 %sign, ptr %data
  ret void
}
