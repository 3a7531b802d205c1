; The address that a spin loop polls seems to depend on a counter of its iterations.
; Device test: locks::each_kind_of_lock_excludes_and_ends
; RUN: workaround<VARY_POLLED_ADDRESSES,scalars>
; CHECK: ; spirv-vulkan
; CHECK: +  % = add i32
; CHECK: +  % = getelementptr
; CHECK: ; spirv-kernel
; CHECK: +  % = add i32
; CHECK: +  % = getelementptr
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  br label %poll

poll:
  %flag = load atomic i32, ptr %data monotonic, align 4
  %is_set = icmp ne i32 %flag, 0
  br i1 %is_set, label %exit, label %poll

exit:
  ret void
}
