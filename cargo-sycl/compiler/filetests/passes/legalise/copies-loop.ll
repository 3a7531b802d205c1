; A `memmove` of unknown length becomes a loop, which runs backwards if the destination is above the source. The
; length is a multiple of four, so it moves words.
; RUN: scalars<spirv-kernel>
; CHECK: icmp ugt ptr %to, %from
; CHECK: phi i64
; CHECK: select i1
; CHECK: load i32
; CHECK: store i32
; CHECK-NOT: memmove
define void @main_kernel(ptr %to, ptr %from, i64 %count) {
entry:
  %length = shl i64 %count, 2
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 4 %from, i64 %length, i1 false)
  ret void
}
