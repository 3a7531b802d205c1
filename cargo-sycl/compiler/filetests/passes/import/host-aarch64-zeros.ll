; AArch64 orders -0 below +0, in `max` as either release of Rust writes it.
; RUN: order-zeros
; CHECK: = call float @llvm.maximumnum.f32(float %a, float %b)
; CHECK: = call float @llvm.minimumnum.f32(
define float @function(float %a, float %b) {
entry:
  %older = call float @llvm.maxnum.f32(float %a, float %b)
  %newer = call nsz float @llvm.minimumnum.f32(float %older, float %b)
  ret float %newer
}
