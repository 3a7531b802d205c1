; Approximate division and roots become the exact operations, and `exp2` becomes a polynomial and a shift into the
; exponent.
; RUN: approximations
; CHECK-NOT: @sycl.
; CHECK: fdiv float %x, %y
; CHECK: @llvm.sqrt.f32(
; CHECK: fdiv float 1.0
; CHECK: @llvm.fmuladd.f32(
; CHECK: shl i32
; CHECK-NOT: @sycl.
define float @main_kernel(float %x, float %y) {
entry:
  %quotient = call float @sycl.approximate_divide(float %x, float %y)
  %inverse_root = call float @sycl.approximate_inverse_sqrt(float %quotient)
  %power = call float @sycl.approximate_exp2(float %inverse_root)
  ret float %power
}
