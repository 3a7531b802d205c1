; A load from a read-only buffer is invariant, so it is done once although a call lies between the two. One from a
; writable buffer is not marked.
; RUN: optimise
; CHECK: %first = load i32, ptr addrspace(1)
; CHECK: !invariant.load
; CHECK-NOT: %second
; CHECK: %written = load i32, ptr addrspace(1)
; CHECK-NOT: !invariant.load
declare void @use(i32)

define void @main_kernel(i64 %input.address, i64 %output.address) {
entry:
  %input = call ptr @sycl.read_only_address(i64 %input.address, i64 4096)
  %output = call ptr @sycl.global_address(i64 %output.address)
  %first = load i32, ptr %input
  call void @use(i32 %first)
  %second = load i32, ptr %input
  call void @use(i32 %second)
  %written = load i32, ptr %output
  call void @use(i32 %written)
  ret void
}
