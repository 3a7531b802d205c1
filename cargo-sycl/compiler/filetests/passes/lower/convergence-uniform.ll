; Lanes rejoin before the convergence point and none can fail, so the marker is removed and nothing is added.
; RUN: convergence
; CHECK-NOT: sub_group_convergence
; CHECK-NOT: count_lanes
; CHECK: call i32 @sycl.shuffle(i32 %lane, i32 0)
; CHECK-NOT: count_lanes
define void @main_kernel(ptr %output) {
entry:
  %lane = call i32 @sycl.lane()
  %is_low = icmp ult i32 %lane, 16
  br i1 %is_low, label %then, label %join
then:
  store i32 1, ptr %output
  br label %join
join:
  call void @sycl.sub_group_convergence(i32 0)
  %first = call i32 @sycl.shuffle(i32 %lane, i32 0)
  ret void
}
