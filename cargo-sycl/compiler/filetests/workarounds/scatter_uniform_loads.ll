; A zero that seems to depend on the work-item's id is added to the address of a load from a buffer, if a
; specialisation constant asks for it.
; Device test: bounds::a_wild_index_that_all_items_share_is_not_followed
; RUN: workaround<SCATTER_UNIFORM_LOADS>
; CHECK: ; spirv-vulkan
; CHECK: +OpDecorate % BuiltIn LocalInvocationIndex
; CHECK: +OpDecorate % SpecId 1000
; CHECK: +% = OpSelect
; CHECK: +% = OpIAdd
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %next = add i32 %x, 1
  store i32 %next, ptr %data
  ret void
}
