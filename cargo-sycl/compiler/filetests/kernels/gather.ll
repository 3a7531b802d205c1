; `output[i] = table[indices[i]]`. No guard can prove the check of a loaded index, so it stays, and the first work-
; item to fail claims the failure record with an atomic operation.
; ARGUMENT-SIZE: 40
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: %tid.x
; CHECK: ld.global.nc.b32
; CHECK: setp.
; CHECK: atom.
; CHECK: .exch.b32
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpAtomicExchange
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpAtomicExchange
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %length = load i64, ptr %arguments, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %check_index, label %past_indices

check_index:
  %indices.field = getelementptr i8, ptr %arguments, i64 8
  %indices.handle = load i64, ptr %indices.field, align 8
  %indices = call ptr @sycl.read_only_address(i64 %indices.handle, i64 4096)
  %table.length.field = getelementptr i8, ptr %arguments, i64 16
  %table.length = load i64, ptr %table.length.field, align 8
  %index.element = getelementptr i32, ptr %indices, i64 %i
  %index.word = load i32, ptr %index.element
  %index = zext i32 %index.word to i64
  %is_in_table = icmp ult i64 %index, %table.length
  br i1 %is_in_table, label %body, label %past_table

body:
  %table.field = getelementptr i8, ptr %arguments, i64 24
  %table.handle = load i64, ptr %table.field, align 8
  %table = call ptr @sycl.read_only_address(i64 %table.handle, i64 4096)
  %output.field = getelementptr i8, ptr %arguments, i64 32
  %output.handle = load i64, ptr %output.field, align 8
  %output = call ptr @sycl.global_address(i64 %output.handle)
  %from = getelementptr float, ptr %table, i64 %index
  %value = load float, ptr %from
  %to = getelementptr float, ptr %output, i64 %i
  store float %value, ptr %to
  ret void

past_indices:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

past_table:
  call void @sycl.failure_value(i32 0, i64 %table.length)
  call void @sycl.failure_value(i32 1, i64 %index)
  call void @sycl.fail(i32 1)
  unreachable
}
