; The address of a store to a private array, at an index that is one of two constants, is offset by an opaque zero.
; Device test: language::indices::a_store_goes_to_one_of_two_fixed_elements
; RUN: workaround<HIDE_STORE_INDICES,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = call i1 @sycl.needs_opaque_zeros()
; CHECK: +  % = getelementptr i32, ptr addrspace(5) %
define void @main_kernel(ptr %arguments) {
  %array = alloca [4 x i32]
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %read.field = getelementptr i8, ptr %arguments, i64 8
  %read = load i64, ptr %read.field, align 8
  %x = load i32, ptr %data
  %written = lshr i32 %x, 31
  %to = getelementptr i32, ptr %array, i32 %written
  store i32 %x, ptr %to
  %from = getelementptr i32, ptr %array, i64 %read
  %y = load i32, ptr %from
  store i32 %y, ptr %data
  ret void
}
