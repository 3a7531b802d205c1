; In a kernel that allocates, a function that group scope calls runs in the leader alone.
; RUN: heap-group-scope
; CHECK: call void @sycl.item_loop(ptr @leader.0
; CHECK: define internal void @leader.0(
; CHECK: call { i64, i64 } @build(i128
define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.enter_group_scope()
  %pair = call { i64, i64 } @build(i128 1, ptr %arguments)
  ret void
}

define internal { i64, i64 } @build(i128 %wide, ptr %out) {
entry:
  %block = call ptr @sycl.heap_allocate(i64 8, i64 8)
  ret { i64, i64 } zeroinitializer
}
