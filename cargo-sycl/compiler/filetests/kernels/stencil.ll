; A five-point stencil on a grid with a border of one element. The guard proves the checks of the row and the column.
; ARGUMENT-SIZE: 48
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK-NOT: atom.
; CHECK: %ctaid.y
; CHECK: ld.global.nc.b32
; CHECK: ld.global.nc.b32
; CHECK: ld.global.nc.b32
; CHECK: ld.global.nc.b32
; CHECK: ld.global.nc.b32
; CHECK: st.global.b32
; CHECK-NOT: atom.
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK-NOT: OpAtomic
; CHECK: OpFAdd
; CHECK: OpFMul
; CHECK-NOT: OpAtomic
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK-NOT: OpAtomic
; CHECK: OpFAdd
; CHECK: OpFMul
; CHECK-NOT: OpAtomic
define void @main_kernel(ptr %arguments) {
entry:
  %group.x = call i64 @sycl.group_id(i32 0)
  %size.x = call i64 @sycl.group_size(i32 0)
  %local.x = call i64 @sycl.local_id(i32 0)
  %first.x = mul i64 %group.x, %size.x
  %x = add i64 %first.x, %local.x
  %group.y = call i64 @sycl.group_id(i32 1)
  %size.y = call i64 @sycl.group_size(i32 1)
  %local.y = call i64 @sycl.local_id(i32 1)
  %first.y = mul i64 %group.y, %size.y
  %y = add i64 %first.y, %local.y
  %range.x = load i64, ptr %arguments, align 8
  %range.y.field = getelementptr i8, ptr %arguments, i64 8
  %range.y = load i64, ptr %range.y.field, align 8
  %has_x = icmp ult i64 %x, %range.x
  br i1 %has_x, label %test_y, label %exit

test_y:
  %has_y = icmp ult i64 %y, %range.y
  br i1 %has_y, label %check_row, label %exit

check_row:
  %rows.field = getelementptr i8, ptr %arguments, i64 16
  %rows = load i64, ptr %rows.field, align 8
  %last_row = add i64 %y, 2
  %row_is_inside = icmp ult i64 %last_row, %rows
  br i1 %row_is_inside, label %check_column, label %past_rows

check_column:
  %columns.field = getelementptr i8, ptr %arguments, i64 24
  %columns = load i64, ptr %columns.field, align 8
  %last_column = add i64 %x, 2
  %column_is_inside = icmp ult i64 %last_column, %columns
  br i1 %column_is_inside, label %body, label %past_columns

body:
  %input.field = getelementptr i8, ptr %arguments, i64 32
  %input.handle = load i64, ptr %input.field, align 8
  %input = call ptr @sycl.read_only_address(i64 %input.handle, i64 4096)
  %output.field = getelementptr i8, ptr %arguments, i64 40
  %output.handle = load i64, ptr %output.field, align 8
  %output = call ptr @sycl.global_address(i64 %output.handle)
  %row = add i64 %y, 1
  %column = add i64 %x, 1
  %row_start = mul i64 %row, %columns
  %index = add i64 %row_start, %column
  %north.index = sub i64 %index, %columns
  %south.index = add i64 %index, %columns
  %centre.element = getelementptr float, ptr %input, i64 %index
  %west.element = getelementptr float, ptr %centre.element, i64 -1
  %east.element = getelementptr float, ptr %centre.element, i64 1
  %north.element = getelementptr float, ptr %input, i64 %north.index
  %south.element = getelementptr float, ptr %input, i64 %south.index
  %centre = load float, ptr %centre.element
  %west = load float, ptr %west.element
  %east = load float, ptr %east.element
  %north = load float, ptr %north.element
  %south = load float, ptr %south.element
  %across = fadd float %west, %east
  %along = fadd float %north, %south
  %neighbours = fadd float %across, %along
  %sum = fadd float %neighbours, %centre
  %mean = fmul float %sum, 0x3FC99999A0000000
  %to = getelementptr float, ptr %output, i64 %index
  store float %mean, ptr %to
  br label %exit

past_rows:
  call void @sycl.failure_value(i32 0, i64 %rows)
  call void @sycl.failure_value(i32 1, i64 %last_row)
  call void @sycl.fail(i32 0)
  unreachable

past_columns:
  call void @sycl.failure_value(i32 0, i64 %columns)
  call void @sycl.failure_value(i32 1, i64 %last_column)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  ret void
}
