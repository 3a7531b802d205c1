; Assembly that computes on floats in vector registers is translated, even with a scratch register. Any other stays.
; RUN: host
; CHECK-NOT: asm
; CHECK: @llvm.fma.f32(float %x, float %y, float %z)
; CHECK: @sycl.float_to_half
; CHECK: @sycl.half_to_float
; CHECK: fpext float
; CHECK-NOT: fcvtl
; CHECK: asm "frecpe
define <2 x double> @function(float %x, float %y, float %z, <4 x i16> %halves, ptr %memory) {
entry:
  %fused = call float asm "fmadd ${0:s}, ${0:s}, ${2:s}, ${3:s}", "=&w,0,w,w,~{cc}"(float %x, float %y, float %z)
  %half = call i16 asm "fcvt ${0:h}, ${1:s}", "=&w,w"(float %fused)
  store i16 %half, ptr %memory
  %both = call { <2 x double>, <2 x i64> } asm "fcvtl ${1}.4s, ${2}.4h\0Afcvtl2 ${0}.2d, ${1}.4s", "=w,=&w,w"(<4 x i16> %halves)
  %high = extractvalue { <2 x double>, <2 x i64> } %both, 0
  %estimate = call <2 x double> asm "frecpe ${0}.2d, ${1}.2d", "=w,w"(<2 x double> %high)
  ret <2 x double> %estimate
}
