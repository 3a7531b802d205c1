; A target with asynchronous copies keeps those. Any other keeps the load and the store.
; RUN: emulate<nvptx>
; CHECK-NOT: copies_are_asynchronous
; CHECK: @sycl.start_copy(
; CHECK: @sycl.finish_copies()
; CHECK-NOT: store
; RUN: emulate<spirv-vulkan>
; CHECK: RUN: emulate<spirv-vulkan>
; CHECK-NOT: @sycl.
; CHECK: store i128 %value
; CHECK-NOT: @sycl.
define void @main_kernel(ptr addrspace(3) %to, ptr addrspace(1) %from) {
entry:
  %is_asynchronous = call i1 @sycl.copies_are_asynchronous()
  br i1 %is_asynchronous, label %asynchronous, label %synchronous
asynchronous:
  call void @sycl.start_copy(ptr addrspace(3) %to, ptr addrspace(1) %from, i128 0)
  br label %exit
synchronous:
  %value = load i128, ptr addrspace(1) %from
  store i128 %value, ptr addrspace(3) %to
  br label %exit
exit:
  call void @sycl.finish_copies()
  ret void
}
