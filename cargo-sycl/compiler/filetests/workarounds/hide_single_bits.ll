; The mask of `(x & 1) * y` is mixed with an opaque zero.
; Device test: language::single_bits::a_bit_is_a_factor_however_it_is_made
; RUN: workaround<HIDE_SINGLE_BITS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = xor i32 1, %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %second = getelementptr i32, ptr %data, i64 1
  %y = load i32, ptr %second
  %bit = and i32 %x, 1
  %product = mul i32 %bit, %y
  store i32 %product, ptr %data
  ret void
}
