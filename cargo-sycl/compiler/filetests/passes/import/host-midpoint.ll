; `f32::midpoint` is computed without `double`, which many devices lack.
; RUN: host llvm<dce>
; CHECK-NOT: double
; CHECK: fadd float %a, %b
; CHECK: select i1
; CHECK-NOT: double
define float @midpoint(float %a, float %b) {
entry:
  %a.wide = fpext float %a to double
  %b.wide = fpext float %b to double
  %sum = fadd double %a.wide, %b.wide
  %half = fmul double %sum, 0.5
  %result = fptrunc double %half to float
  ret float %result
}
