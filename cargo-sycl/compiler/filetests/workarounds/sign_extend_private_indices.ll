; A dynamic index of a private array is shifted left and then right by 4 bits.
; Device test: language::indices::an_index_wraps_round_a_variable
; RUN: workaround<SIGN_EXTEND_PRIVATE_INDICES>
; CHECK: ; spirv-vulkan
; CHECK: +% = OpShiftLeftLogical
; CHECK: +% = OpShiftRightArithmetic
define void @main_kernel(ptr %arguments) {
  %array = alloca [4 x i32]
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
