; A kernel that does not ask for fast arithmetic is left exact.
; RUN: fast-math
; CHECK: fmul float %a, %b
; CHECK: fdiv float %product, %b
; CHECK-NOT: approximate
define void @main_kernel(float %a, float %b) {
entry:
  %product = fmul float %a, %b
  %quotient = fdiv float %product, %b
  ret void
}
