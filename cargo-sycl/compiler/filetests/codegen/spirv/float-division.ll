; Vulkan's division is not correctly rounded. The quotient is estimated from a reciprocal and tested, and a function
; divides in integers where the test fails.
; RUN: compile<spirv-vulkan>
; CHECK: OpFDiv
; CHECK: OpFunctionCall
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %dividend = load float, ptr %data
  %second = getelementptr float, ptr %data, i64 1
  %divisor = load float, ptr %second
  %quotient = fdiv float %dividend, %divisor
  store float %quotient, ptr %data
  ret void
}
