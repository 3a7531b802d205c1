; Each work-item fills an array of its own and reads it at a loaded index, so the array stays in private memory.
; ARGUMENT-SIZE: 16
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: .local .align
; CHECK: st.local
; CHECK: ld.local.b32
; CHECK: st.global.b32
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpTypeArray
; CHECK: OpTypePointer Function
; CHECK: OpShiftRightArithmetic
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: VecTypeHint
; CHECK: OpTypeArray
define void @main_kernel(ptr %arguments) {
entry:
  %multiples = alloca [8 x i32]
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %length = load i64, ptr %arguments, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %start, label %past_end

start:
  %data.field = getelementptr i8, ptr %arguments, i64 8
  %data.handle = load i64, ptr %data.field, align 8
  %data = call ptr @sycl.global_address(i64 %data.handle)
  %element = getelementptr i32, ptr %data, i64 %i
  %value = load i32, ptr %element
  br label %loop

loop:
  %k = phi i32 [ 0, %start ], [ %next, %fill ]
  %more = icmp ult i32 %k, 8
  br i1 %more, label %fill, label %exit

fill:
  %multiple = mul i32 %value, %k
  %to = getelementptr i32, ptr %multiples, i32 %k
  store i32 %multiple, ptr %to
  %next = add nuw i32 %k, 1
  br label %loop

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  %index = and i32 %value, 7
  %from = getelementptr i32, ptr %multiples, i32 %index
  %result = load i32, ptr %from
  store i32 %result, ptr %element
  ret void
}
