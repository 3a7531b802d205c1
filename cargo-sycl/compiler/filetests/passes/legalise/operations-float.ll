; `round` is built from `trunc`. A saturating conversion converts only a value that fits.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: llvm.round
; CHECK: @llvm.trunc.f32(float %x)
; CHECK: @llvm.copysign.f32(
; CHECK: fcmp olt float
; CHECK: select i1
; CHECK: fptoui float
; CHECK: i32 -1
; CHECK-NOT: call
define i32 @main_kernel(float %x) {
entry:
  %rounded = call float @llvm.round.f32(float %x)
  %integer = call i32 @llvm.fptoui.sat.i32.f32(float %rounded)
  ret i32 %integer
}
