; A kernel with a private array and no sub-group operation has a hint that keeps it scalar.
; RUN: workaround<DIVERGENT_PRIVATE_INDICES>
; CHECK: ; spirv-kernel
; CHECK: +OpExecutionMode % VecTypeHint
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
