; NEON's intrinsics become portable IR with the processor's results, and its spin hint is removed. The reciprocal
; estimate stays, for a later check to refuse.
; RUN: host
; CHECK-NOT: llvm.aarch64
; CHECK: fadd float
; CHECK: @llvm.smin.i64
; CHECK: store i32
; CHECK-NOT: llvm.aarch64
; CHECK: @llvm.aarch64.neon.frecpe
define float @function(<4 x float> %a, <2 x i64> %wide, ptr %memory) {
entry:
  call void @llvm.aarch64.isb(i32 15)
  %sum = call float @llvm.aarch64.neon.faddv.f32.v4f32(<4 x float> %a)
  %narrow = call <2 x i32> @llvm.aarch64.neon.sqxtn.v2i32(<2 x i64> %wide)
  call void @llvm.aarch64.neon.st2lane.v2i32.p0(<2 x i32> %narrow, <2 x i32> zeroinitializer, i64 1, ptr %memory)
  %estimate = call <4 x float> @llvm.aarch64.neon.frecpe.v4f32(<4 x float> %a)
  ret float %sum
}
