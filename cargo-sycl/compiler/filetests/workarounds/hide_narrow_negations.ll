; A negated byte is mixed with an opaque zero before it is extended.
; Device test: language::integers::narrow_integers_straight_from_memory
; RUN: workaround<HIDE_NARROW_NEGATIONS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = xor i8 %negated
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %byte = load i8, ptr %data
  %negated = sub i8 0, %byte
  %word = sext i8 %negated to i32
  store i32 %word, ptr %data
  ret void
}
