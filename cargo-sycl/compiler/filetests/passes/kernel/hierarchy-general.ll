; General form: an item loop writes group scope's variable, so that moves to work-group memory. The leader alone
; initialises it, and barriers separate that from the item loop, and the item loop from group scope's read.
; RUN: hierarchy
; CHECK-NOT: alloca
; CHECK: icmp eq i64
; CHECK: store i32 0, ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
; CHECK: call void @sycl.uniform_barrier()
; CHECK: atomicrmw add ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
; CHECK: call void @sycl.uniform_barrier()
; CHECK: load i32, ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
define void @main_kernel(ptr %arguments) {
entry:
  %count = alloca i32
  call void @sycl.enter_group_scope()
  store i32 0, ptr %count
  call void @sycl.item_loop(ptr @body, ptr %count)
  %total = load i32, ptr %count
  %buffer = call ptr @sycl.global_address(i64 256)
  store i32 %total, ptr %buffer
  ret void
}

define internal void @body(ptr %count) alwaysinline {
entry:
  %old = atomicrmw add ptr %count, i32 1 monotonic
  ret void
}
