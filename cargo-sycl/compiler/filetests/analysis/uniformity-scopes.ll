; The sub-group's id, a ballot and a broadcast are uniform in a sub-group but not in a work-group. A load is uniform
; only if it is invariant.
; RUN: print<uniformity,sub-group>
; CHECK: divergent %lane
; CHECK: uniform %sub_group
; CHECK: uniform %ballot
; CHECK: uniform %broadcast
; CHECK: divergent %plain
; CHECK: uniform %invariant
; RUN: print<uniformity,work-group>
; CHECK: divergent %sub_group
; CHECK: divergent %ballot
; CHECK: divergent %broadcast
; CHECK: uniform %invariant
define void @main_kernel(ptr %arguments) {
entry:
  %lane = call i32 @sycl.lane()
  %sub_group = call i32 @sycl.sub_group_id()
  %is_odd = trunc i32 %lane to i1
  %ballot = call i32 @sycl.ballot(i1 %is_odd, i32 0)
  %broadcast = call i32 @sycl.shuffle(i32 %lane, i32 0)
  %plain = load i32, ptr %arguments
  %invariant = load i32, ptr %arguments, !invariant.load !{}
  ret void
}
