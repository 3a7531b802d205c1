; A product and a sum are fused only if both allow contraction. A subtracted product gets a negated factor.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: fmul contract
; CHECK: @llvm.fmuladd.f32(float %a, float %b, float %c)
; CHECK: fneg float %b
; CHECK: @llvm.fmuladd.f32(
; CHECK: %exact = fmul float %a, %c
; CHECK: %result = fadd contract float %exact
define float @main_kernel(float %a, float %b, float %c) {
entry:
  %product = fmul contract float %a, %b
  %sum = fadd contract float %product, %c
  %subtracted = fmul contract float %b, %c
  %difference = fsub contract float %sum, %subtracted
  %exact = fmul float %a, %c
  %result = fadd contract float %exact, %difference
  ret float %result
}
