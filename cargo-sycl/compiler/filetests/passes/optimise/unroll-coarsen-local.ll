; A kernel that uses work-group memory is not coarsened, even without a barrier.
; RUN: coarsen
; CHECK: ; None
@sycl_local_memory = external addrspace(3) global [0 x i8], align 16

define void @main_kernel(ptr noalias readonly align 8 dereferenceable(16) %arguments) {
entry:
  %handle = load i64, ptr %arguments
  %at_count = getelementptr i8, ptr %arguments, i64 8
  %count = load i64, ptr %at_count
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %group = call i32 @sycl.hardware_group_id(i32 0)
  %first = shl i32 %group, 8
  %global = add i32 %first, %id
  %end = trunc i64 %count to i32
  %in_range = icmp ult i32 %global, %end
  br i1 %in_range, label %body, label %exit
body:
  %buffer = inttoptr i64 %handle to ptr addrspace(1)
  %index = zext i32 %global to i64
  %element = getelementptr i32, ptr addrspace(1) %buffer, i64 %index
  %old = load i32, ptr addrspace(1) %element
  %slot = xor i32 %id, %group
  %own = getelementptr i32, ptr addrspace(3) @sycl_local_memory, i32 %slot
  store i32 %old, ptr addrspace(3) %own
  %new = mul i32 %old, 3
  store i32 %new, ptr addrspace(1) %element
  br label %exit
exit:
  ret void
}
