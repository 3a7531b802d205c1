; After a divergent branch, a phi that chooses between different values is divergent. One with the same value on
; both edges is not, and neither is the join block.
; RUN: print<uniformity,work-group>
; CHECK: divergent br i1 %is_first
; CHECK: divergent block then
; CHECK: uniform block join
; CHECK: divergent %choice
; CHECK: uniform %same
define void @main_kernel() {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %group = call i32 @sycl.hardware_group_id(i32 0)
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %then, label %join
then:
  br label %join
join:
  %choice = phi i32 [ 1, %then ], [ 2, %entry ]
  %same = phi i32 [ %group, %then ], [ %group, %entry ]
  ret void
}
