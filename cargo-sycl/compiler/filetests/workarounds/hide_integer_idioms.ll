; In the expansion of a 16-bit byte swap, the mask is mixed with an opaque zero.
; Device test: language::integers::two_swapped_bytes_are_used_further
; RUN: workaround<HIDE_INTEGER_IDIOMS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = xor i16 255, %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i16, ptr %data
  %swapped = call i16 @llvm.bswap.i16(i16 %x)
  store i16 %swapped, ptr %data
  ret void
}
