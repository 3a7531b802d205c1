; A call of `core::fmt::write` in group scope becomes an item loop in which only the leader makes the call.
; RUN: hierarchy-formatting
; CHECK-NOT: call i1 @_RNvNtC4core3fmt5write
; CHECK: call void @sycl.item_loop(ptr @leader.0,
; CHECK: define internal void @leader.0(
; CHECK: icmp eq i64
; CHECK: call i1 @_RNvNtC4core3fmt5write(
define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.enter_group_scope()
  %failed = call i1 @_RNvNtC4core3fmt5write(ptr %arguments)
  ret void
}

define internal i1 @_RNvNtC4core3fmt5write(ptr %text) {
entry:
  ret i1 false
}
