; In a kernel that asks for it, arithmetic may be contracted, and `float` division and square root are approximate.
; A division by a constant, or of `double`s, only gets the flags.
; RUN: fast-math
; CHECK-NOT: relax_arithmetic
; CHECK: fmul arcp contract float %a, %b
; CHECK: call float @sycl.approximate_divide(float %product, float %b)
; CHECK: call float @sycl.approximate_sqrt(
; CHECK: %third = fdiv arcp contract float
; CHECK: %wide = fdiv arcp contract double
define void @main_kernel(float %a, float %b, double %c) {
entry:
  call void @sycl.relax_arithmetic()
  %product = fmul float %a, %b
  %quotient = fdiv float %product, %b
  %root = call float @llvm.sqrt.f32(float %quotient)
  %third = fdiv float %root, 3.0
  %wide = fdiv double 1.0, %c
  ret void
}
