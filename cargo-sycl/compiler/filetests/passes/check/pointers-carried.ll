; A host pointer may be copied from the captures to a buffer, since nothing dereferences it. No check is added.
; RUN: pointers
; CHECK-NOT: site
; CHECK: store ptr %reference, ptr %element
; CHECK-NOT: sycl.fail
define void @main_kernel(ptr %arguments) {
entry:
  %reference = load ptr, ptr %arguments
  %buffer = call ptr @sycl.global_address(i64 256)
  %element = call ptr @sycl.element_memory(ptr %buffer)
  store ptr %reference, ptr %element
  ret void
}
