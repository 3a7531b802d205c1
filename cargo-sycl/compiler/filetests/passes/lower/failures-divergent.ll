; Some work-items return before the barrier. The kernel becomes a dispatch loop whose latch has the only barriers.
; There the work-items compare where they came from, and the record blames the barrier if they differ.
; RUN: failures<nvptx> drop-prologue
; CHECK: barriers: Divergent
; CHECK-NOT: checked_barrier
; CHECK: store atomic i32 %
; CHECK: call void @sycl.uniform_barrier()
; CHECK: icmp ne i32
; CHECK: atomicrmw xchg
; CHECK-NOT: checked_barrier
define void @main_kernel(ptr %output) {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %is_active = icmp ult i32 %id, 100
  br i1 %is_active, label %body, label %exit
body:
  call void @sycl.checked_barrier(i32 7)
  store i32 1, ptr %output
  br label %exit
exit:
  ret void
}
