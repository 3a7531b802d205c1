; A kernel with a private array of 16 KiB gets a second form, chosen by a specialisation constant, that finds its part
; of a buffer from the number of work-groups.
; Device test: language::large_variables::each_item_of_a_launch_in_pieces_has_its_own_large_array
; RUN: workaround<VARIABLES_IN_SCRATCH_MEMORY>
; CHECK: ; spirv-vulkan
; CHECK: +OpDecorate % BuiltIn NumWorkgroups
define void @main_kernel(ptr %arguments) {
  %array = alloca [4096 x i32]
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %index.field = getelementptr i8, ptr %arguments, i64 8
  %index = load i64, ptr %index.field, align 8
  %x = load i32, ptr %data
  store i32 %x, ptr %array
  %from = getelementptr i32, ptr %array, i64 %index
  %y = load i32, ptr %from
  store i32 %y, ptr %data
  ret void
}
