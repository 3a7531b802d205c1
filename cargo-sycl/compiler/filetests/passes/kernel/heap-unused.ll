; A kernel that only has code to free memory gets no heap.
; RUN: link-heap heap-scopes item-heap
; CHECK: @main_kernel
; CHECK-NOT: alloc
; CHECK-NOT: heap
define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.heap_size(i64 1024)
  call void @sycl.heap_release(ptr %arguments, i64 24)
  ret void
}
