; Transposes a square matrix through a padded 16 by 17 tile in work-group memory. All work-items reach the barrier, so
; it is the hardware's plain one.
; ARGUMENT-SIZE: 32
; GROUP-SIZE: 16 16 1
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: %tid.x
; CHECK: ld.global.nc.b32
; CHECK: st.shared.b32
; CHECK: bar.sync
; CHECK: ld.shared.b32
; CHECK: st.global.b32
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK-NOT: Coherent
; CHECK: OpControlBarrier
; CHECK-NOT: OpControlBarrier
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpControlBarrier
define void @main_kernel(ptr %arguments) {
entry:
  %x = call i64 @sycl.local_id(i32 0)
  %y = call i64 @sycl.local_id(i32 1)
  %group.x = call i64 @sycl.group_id(i32 0)
  %group.y = call i64 @sycl.group_id(i32 1)
  %left = mul i64 %group.x, 16
  %top = mul i64 %group.y, 16
  %side = load i64, ptr %arguments, align 8
  %from.row = add i64 %top, %y
  %from.column = add i64 %left, %x
  %row_is_inside = icmp ult i64 %from.row, %side
  br i1 %row_is_inside, label %check_column, label %past_rows

check_column:
  %column_is_inside = icmp ult i64 %from.column, %side
  br i1 %column_is_inside, label %body, label %past_columns

body:
  %input.field = getelementptr i8, ptr %arguments, i64 8
  %input.handle = load i64, ptr %input.field, align 8
  %input = call ptr @sycl.read_only_address(i64 %input.handle, i64 4096)
  %output.field = getelementptr i8, ptr %arguments, i64 16
  %output.handle = load i64, ptr %output.field, align 8
  %output = call ptr @sycl.global_address(i64 %output.handle)
  %tile.field = getelementptr i8, ptr %arguments, i64 24
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %from.start = mul i64 %from.row, %side
  %from.index = add i64 %from.start, %from.column
  %from = getelementptr float, ptr %input, i64 %from.index
  %value = load float, ptr %from
  %own = getelementptr [17 x float], ptr %tile, i64 %y, i64 %x
  store float %value, ptr %own
  call void @sycl.checked_barrier(i32 1)
  %mirror = getelementptr [17 x float], ptr %tile, i64 %x, i64 %y
  %transposed = load float, ptr %mirror
  %to.row = add i64 %left, %y
  %to.column = add i64 %top, %x
  %to.start = mul i64 %to.row, %side
  %to.index = add i64 %to.start, %to.column
  %to = getelementptr float, ptr %output, i64 %to.index
  store float %transposed, ptr %to
  ret void

past_rows:
  call void @sycl.failure_value(i32 0, i64 %side)
  call void @sycl.failure_value(i32 1, i64 %from.row)
  call void @sycl.fail(i32 0)
  unreachable

past_columns:
  call void @sycl.failure_value(i32 0, i64 %side)
  call void @sycl.failure_value(i32 1, i64 %from.column)
  call void @sycl.fail(i32 0)
  unreachable
}
