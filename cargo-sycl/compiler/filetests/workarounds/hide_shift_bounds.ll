; The constant in a signed comparison with `x << n` is mixed with an opaque zero.
; Device test: language::integers::a_shifted_integer_is_compared_with_its_sign
; RUN: workaround<HIDE_SHIFT_BOUNDS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = xor i32 1280, %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %shifted = shl i32 %x, 8
  %is_less = icmp slt i32 %shifted, 1280
  %result = select i1 %is_less, i32 %shifted, i32 3
  store i32 %result, ptr %data
  ret void
}
