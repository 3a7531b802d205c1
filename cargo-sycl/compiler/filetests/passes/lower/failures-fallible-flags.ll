; Without a voting barrier, the vote is a flag in work-group memory. It is cleared before a first barrier, raised by a
; failed work-item, and read after the kernel's own barrier.
; RUN: failures<spirv-vulkan> drop-prologue
; CHECK: barriers: Fallible
; CHECK: store atomic i32 0, ptr addrspace(3)
; CHECK: call void @sycl.uniform_barrier()
; CHECK: atomicrmw xchg
; CHECK: store atomic i32 1, ptr addrspace(3)
; CHECK: call void @sycl.uniform_barrier()
; CHECK: load i32, ptr addrspace(3)
; CHECK-NOT: voting_barrier
define void @main_kernel(ptr %output) {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %in_bounds = icmp ult i32 %id, 100
  br i1 %in_bounds, label %body, label %fail
body:
  call void @sycl.checked_barrier(i32 0)
  store i32 1, ptr %output
  ret void
fail:
  call void @sycl.fail(i32 1)
  unreachable
}
