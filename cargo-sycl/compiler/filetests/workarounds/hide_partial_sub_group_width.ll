; The sub-group's width is mixed with an opaque zero, unless the work-group's size is a multiple of it.
; Device test: collectives::values::wide_values_in_a_group_whose_last_sub_group_is_short
; RUN: workaround<HIDE_PARTIAL_SUB_GROUP_WIDTH,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = call i32 @sycl.hardware_group_size(i32 2)
; CHECK: +  % = xor i32
; CHECK: +  % = select i1
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %width = call i32 @sycl.sub_group_width()
  store i32 %width, ptr %data
  ret void
}
