; A C function becomes an intrinsic if devices have the instruction. Other C functions, and the operations that the
; host would call them for, become calls of the device library.
; RUN: host
; CHECK: call float @llvm.sqrt.f32(float %x)
; CHECK: call float @"sycl.support.c::sinf"(
; CHECK: call float @"sycl.support.c::fmodf"(
; CHECK-NOT: frem
declare float @sqrtf(float)
declare float @sinf(float)

define float @function(float %x) {
entry:
  %root = call float @sqrtf(float %x)
  %sine = call float @sinf(float %root)
  %remainder = frem float %sine, %x
  ret float %remainder
}
