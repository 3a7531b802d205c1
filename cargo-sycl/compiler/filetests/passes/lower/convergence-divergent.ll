; Some lanes return before the convergence point. All go through a dispatch loop that compares their resume points,
; and fails at the point's site if they differ.
; RUN: convergence
; CHECK-NOT: sub_group_convergence
; CHECK: call i32 @sycl.shuffle(
; CHECK: call i32 @sycl.count_lanes(
; CHECK: i32 1, label %collective
; CHECK: call void @sycl.fail(
; CHECK: call void @sycl.fail_silently()
define void @main_kernel() {
entry:
  %lane = call i32 @sycl.lane()
  %is_low = icmp ult i32 %lane, 16
  br i1 %is_low, label %collective, label %exit
collective:
  call void @sycl.sub_group_convergence(i32 7)
  call void @sycl.sub_group_barrier()
  br label %exit
exit:
  ret void
}
