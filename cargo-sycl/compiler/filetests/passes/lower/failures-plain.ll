; No barrier follows the check, so a failing work-item just writes the record and returns. The barrier needs no vote.
; RUN: failures<nvptx> drop-prologue
; CHECK: barriers: Plain
; CHECK-NOT: sycl_local_memory
; CHECK: call void @sycl.uniform_barrier()
; CHECK-NOT: barrier
; CHECK-NOT: @sycl.fail
; CHECK: atomicrmw xchg
; CHECK-NOT: barrier
define void @main_kernel() {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  call void @sycl.checked_barrier(i32 0)
  %in_bounds = icmp ult i32 %id, 100
  br i1 %in_bounds, label %exit, label %fail
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
