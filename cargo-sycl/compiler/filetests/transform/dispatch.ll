; Two sub-group convergence points on the arms of a divergent branch become resume points 1 and 2 of a dispatch loop.
; The return is resume point 0, and each edge brings its point and its site to the one latch.
; RUN: convergence
; CHECK-NOT: sub_group_convergence
; CHECK: phi i32
; CHECK: switch i32
; CHECK: i32 1, label %then
; CHECK: i32 2, label %else
define void @main_kernel(ptr %output) {
entry:
  %lane = call i32 @sycl.lane()
  %is_low = icmp ult i32 %lane, 16
  br i1 %is_low, label %then, label %else
then:
  call void @sycl.sub_group_convergence(i32 7)
  store i32 1, ptr %output
  br label %exit
else:
  call void @sycl.sub_group_convergence(i32 8)
  store i32 2, ptr %output
  br label %exit
exit:
  ret void
}
