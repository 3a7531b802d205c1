; The ordering of a read-modify-write becomes fences round a relaxed operation.
; RUN: compile<nvptx>
; CHECK-NOT: fence
; CHECK: .add.u32
; CHECK-NOT: fence
; CHECK: .or.b32
; CHECK: fence.acq_rel.gpu
; CHECK: fence.sc.gpu
; CHECK: .xor.b32
; CHECK: fence.acq_rel.gpu
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %relaxed = atomicrmw add ptr %data, i32 1 monotonic
  %acquired = atomicrmw or ptr %data, i32 %relaxed acquire
  %ordered = atomicrmw xor ptr %data, i32 %acquired seq_cst
  ret void
}
