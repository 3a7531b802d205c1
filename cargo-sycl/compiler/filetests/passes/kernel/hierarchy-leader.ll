; Group scope's atomic operation runs once, in the leader, which broadcasts its result through work-group memory.
; RUN: hierarchy
; CHECK: icmp eq i64
; CHECK: br i1
; CHECK: atomicrmw add
; CHECK: store i32 %
; CHECK: , ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
; CHECK: call void @sycl.uniform_barrier()
; CHECK: load i32, ptr addrspacecast (ptr addrspace(3) @sycl_local_memory to ptr)
; CHECK: call void @use(
declare void @use(i32)

define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.enter_group_scope()
  %counter = call ptr @sycl.global_address(i64 256)
  %task = atomicrmw add ptr %counter, i32 1 monotonic
  call void @use(i32 %task)
  ret void
}
