; A 16-bit byte swap gets a mask that is mixed with a zero from the first parameter, so that a Vulkan driver cannot
; recognise the idiom. A target without that workaround gets plain shifts.
; RUN: scalars<spirv-vulkan>
; CHECK: @sycl.parameter(i32 0)
; CHECK: @sycl.needs_opaque_zeros()
; CHECK: xor i16
; RUN: scalars<cpu-avx2>
; CHECK: RUN: scalars<cpu-avx2>
; CHECK-NOT: @sycl.
; CHECK: shl i16
; CHECK-NOT: call
define i16 @main_kernel(i16 %x) {
entry:
  %swapped = call i16 @llvm.bswap.i16(i16 %x)
  ret i16 %swapped
}
