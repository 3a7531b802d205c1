; Work-group collectives alternate between two scratch areas, each large enough for the largest of them.
; RUN: collective-memory llvm<sroa,instcombine>
; CHECK-NOT: group_scratch
; CHECK: store volatile i32 1, ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
; CHECK: store volatile i32 2,
; CHECK: i64 112)
; CHECK: store volatile i32 3, ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
define void @main_kernel(ptr %arguments) {
entry:
  %first = call ptr @sycl.group_scratch(i64 4, i64 4)
  store volatile i32 1, ptr %first
  %second = call ptr @sycl.group_scratch(i64 100, i64 4)
  store volatile i32 2, ptr %second
  %third = call ptr @sycl.group_scratch(i64 8, i64 8)
  store volatile i32 3, ptr %third
  ret void
}
