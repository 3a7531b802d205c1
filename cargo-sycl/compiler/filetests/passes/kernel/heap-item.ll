; A work-item's heap is a variable of the size that the kernel asks for, with a header. Running out records both sizes.
; RUN: link-heap heap-scopes item-heap
; CHECK: memory allocation of
; CHECK: alloca [1040 x i8], align 16
; CHECK: store i32 1024
; CHECK: call ptr @allocator.allocate(
; CHECK: call void @allocator.release(
; CHECK: call void @sycl.failure_value(i32 1, i64 1024)
define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.heap_size(i64 1020)
  %size = load i64, ptr %arguments
  %block = call ptr @sycl.heap_allocate(i64 %size, i64 4)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %full, label %end
full:
  call void @sycl.heap_exhausted(i64 %size)
  unreachable
end:
  call void @sycl.heap_release(ptr %block, i64 %size)
  ret void
}
