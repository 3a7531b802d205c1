; A lane that fails a check skips ahead to a vote before the shuffle. It fails only there, and the others fail
; silently with it.
; RUN: convergence
; CHECK-NOT: br i1 %in_bounds, label %access, label %fail
; CHECK-NOT: sub_group_convergence
; CHECK: call i32 @sycl.count_lanes(
; CHECK: i32 1, label %fail
; CHECK: call void @sycl.fail_silently()
define void @main_kernel(ptr %output) {
entry:
  %lane = call i32 @sycl.lane()
  %in_bounds = icmp ult i32 %lane, 20
  br i1 %in_bounds, label %access, label %fail
access:
  store i32 1, ptr %output
  call void @sycl.sub_group_convergence(i32 0)
  %first = call i32 @sycl.shuffle(i32 7, i32 0)
  ret void
fail:
  call void @sycl.fail(i32 1)
  unreachable
}
