; The kernel reads work-group memory that it never writes. The prologue gets a store that never runs, so that a
; driver cannot fold the load to an undefined value.
; RUN: failures<spirv-vulkan> llvm<mem2reg,early-cse,unreachableblockelim>
; CHECK: @sycl.hardware_group_id(i32 0)
; CHECK: , -1
; CHECK: @sycl_local_memory
; CHECK: !sycl.never_runs
; CHECK: %value = load i32
@sycl_local_memory = external addrspace(3) global [0 x i8]

define void @main_kernel(ptr %output) {
entry:
  %value = load i32, ptr addrspace(3) @sycl_local_memory
  store i32 %value, ptr %output
  ret void
}
