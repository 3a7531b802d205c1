; A work-item may fail before a barrier. It writes the record and goes to the barrier anyway, which takes a vote, so
; that the whole group leaves together.
; RUN: failures<nvptx> drop-prologue
; CHECK: barriers: Fallible
; CHECK-NOT: checked_barrier
; CHECK-NOT: uniform_barrier
; CHECK: atomicrmw xchg
; CHECK: phi i1
; CHECK: call i1 @sycl.voting_barrier(
; CHECK: br i1
define void @main_kernel(ptr %output) {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %in_bounds = icmp ult i32 %id, 100
  br i1 %in_bounds, label %body, label %fail
body:
  call void @sycl.checked_barrier(i32 0)
  store i32 1, ptr %output
  ret void
fail:
  call void @sycl.fail(i32 1)
  unreachable
}
