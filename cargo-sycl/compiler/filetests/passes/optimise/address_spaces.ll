; Accesses to a buffer and to work-group memory get their address spaces. A variable that stays in memory is generic.
; RUN: optimise
; CHECK: store volatile i32 1, ptr addrspace(1)
; CHECK: store volatile i32 2, ptr addrspace(3) @sycl_local_memory
; CHECK-NOT: addrspace(5)
; CHECK: store volatile i32 3, ptr %
define void @main_kernel(i64 %address, i64 %index) {
entry:
  %variable = alloca [4 x i32]
  %buffer = call ptr @sycl.global_address(i64 %address)
  store volatile i32 1, ptr %buffer
  %local = call ptr @sycl.local_address(i64 0)
  store volatile i32 2, ptr %local
  %element = getelementptr i32, ptr %variable, i64 %index
  store volatile i32 3, ptr %element
  ret void
}
