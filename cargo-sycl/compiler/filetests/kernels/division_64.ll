; Divides 64-bit integers by an argument. Vulkan computes a reciprocal, which is the same for the whole launch, and
; multiplies by it. The others have an instruction.
; ARGUMENT-SIZE: 24
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: %tid.x
; CHECK: ld.global.b64
; CHECK: div.u64
; CHECK: st.global.b64
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpFunction
; CHECK: OpUDiv
; CHECK: OpIMul
; CHECK: OpUGreaterThanEqual
; CHECK-NOT: OpUDiv
; CHECK: OpStore
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpUDiv
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %length = load i64, ptr %arguments, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %check_divisor, label %past_end

check_divisor:
  %divisor.field = getelementptr i8, ptr %arguments, i64 16
  %divisor = load i64, ptr %divisor.field, align 8
  %is_zero = icmp eq i64 %divisor, 0
  br i1 %is_zero, label %by_zero, label %body

body:
  %data.field = getelementptr i8, ptr %arguments, i64 8
  %data.handle = load i64, ptr %data.field, align 8
  %data = call ptr @sycl.global_address(i64 %data.handle)
  %element = getelementptr i64, ptr %data, i64 %i
  %dividend = load i64, ptr %element, align 8
  %quotient = udiv i64 %dividend, %divisor
  store i64 %quotient, ptr %element, align 8
  ret void

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

by_zero:
  call void @sycl.fail(i32 1)
  unreachable
}
