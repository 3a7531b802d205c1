; Each approximate function is one PTX instruction, and a plain division and square root stay correctly rounded.
; RUN: compile<nvptx>
; CHECK: sin.approx.ftz.f32
; CHECK: cos.approx.ftz.f32
; CHECK: ex2.approx.ftz.f32
; CHECK: lg2.approx.ftz.f32
; CHECK: rsqrt.approx.ftz.f32
; CHECK: div.approx.ftz.f32
; CHECK: div.rn.f32
; CHECK: sqrt.rn.f32
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load float, ptr %data
  %sine = call float @sycl.approximate_sin(float %x)
  %cosine = call float @sycl.approximate_cos(float %sine)
  %power = call float @sycl.approximate_exp2(float %cosine)
  %logarithm = call float @sycl.approximate_log2(float %power)
  %inverse_root = call float @sycl.approximate_inverse_sqrt(float %logarithm)
  %estimate = call float @sycl.approximate_divide(float %inverse_root, float %x)
  %quotient = fdiv float %estimate, %x
  %root = call float @llvm.sqrt.f32(float %quotient)
  store float %root, ptr %data
  ret void
}
