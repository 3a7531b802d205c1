; An index that counts whole vectors of work-group memory is used as it is, and not multiplied and divided again.
; The one division is of a word's index, in the store that hides unwritten memory from the driver.
; RUN: compile<spirv-vulkan>
; CHECK: OpShiftRightArithmetic
; CHECK-NOT: OpShiftRightArithmetic
; CHECK: OpReturn
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %tile = call ptr @sycl.local_address(i64 0)
  %from = getelementptr i128, ptr %tile, i64 %id
  %words = load <4 x i32>, ptr %from, align 16
  store <4 x i32> %words, ptr %data, align 16
  ret void
}
