; A 16-bit negation and a 16-bit maximum are done in 32-bit registers.
; Device test: language::integers::the_least_i16_is_its_own_negation
; RUN: workaround<WIDEN_16_BIT_ARITHMETIC>
; CHECK: ; nvptx
; CHECK: neg.s32 a, a; cvt.u16.u32
; CHECK: max.s32 a, a, b; cvt.u16.u32
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i16, ptr %data
  %second = getelementptr i16, ptr %data, i64 1
  %y = load i16, ptr %second
  %negated = sub i16 0, %x
  %larger = call i16 @llvm.smax.i16(i16 %negated, i16 %y)
  store i16 %larger, ptr %data
  ret void
}
