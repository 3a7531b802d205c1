; Group scope has a heap of its own, which only the leader allocates from. An item loop uses its item's.
; RUN: link-heap heap-scopes
; CHECK: call ptr @sycl.group_heap(i64 8192, i64 0)
; CHECK: call void @sycl.item_loop(ptr @leader.0
; CHECK: define internal void @body(
; CHECK: call ptr @sycl.item_heap(i64 16384, i64 0)
define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.enter_group_scope()
  %block = call ptr @sycl.heap_allocate(i64 8, i64 8)
  call void @sycl.item_loop(ptr @body, ptr %block)
  ret void
}

define internal void @body(ptr %shared) convergent {
entry:
  %size = load i64, ptr %shared
  %block = call ptr @sycl.heap_allocate(i64 %size, i64 8)
  ret void
}
