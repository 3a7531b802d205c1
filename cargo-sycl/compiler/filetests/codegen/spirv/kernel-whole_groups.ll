; In the Kernel flavour, a work-group that lies wholly inside the range runs a second copy of the body, with no test
; of each id.
; RUN: compile<spirv-kernel>
; CHECK: OpFMul
; CHECK: OpFMul
; CHECK-NOT: OpFMul
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %range = load i64, ptr %arguments, align 8
  %is_in_range = icmp ult i64 %i, %range
  br i1 %is_in_range, label %check, label %exit

check:
  %length.field = getelementptr i8, ptr %arguments, i64 16
  %length = load i64, ptr %length.field, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %body, label %past_end

body:
  %data.field = getelementptr i8, ptr %arguments, i64 8
  %data.handle = load i64, ptr %data.field, align 8
  %data = call ptr @sycl.global_address(i64 %data.handle)
  %element = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %element
  %square = fmul float %x, %x
  store float %square, ptr %element
  br label %exit

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  ret void
}
