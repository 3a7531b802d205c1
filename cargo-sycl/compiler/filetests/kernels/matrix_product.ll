; A product of square matrices in 4 by 4 tiles of work-group memory. The inner loop is unrolled into four fused
; multiply-adds between the two barriers.
; ARGUMENT-SIZE: 40
; GROUP-SIZE: 4 4 1
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: %tid.x
; CHECK: ld.global.nc.b32
; CHECK: st.shared.b32
; CHECK: bar.sync
; CHECK: fma.rn.f32
; CHECK: fma.rn.f32
; CHECK: fma.rn.f32
; CHECK: fma.rn.f32
; CHECK: bar.sync
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpLoopMerge
; CHECK: OpControlBarrier
; CHECK-NOT: OpLoopMerge
; CHECK: Fma
; CHECK: Fma
; CHECK: Fma
; CHECK: Fma
; CHECK: OpControlBarrier
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpControlBarrier
; CHECK: fma
; CHECK: fma
; CHECK: fma
; CHECK: fma
; CHECK: OpControlBarrier
define void @main_kernel(ptr %arguments) {
entry:
  %group.x = call i64 @sycl.group_id(i32 0)
  %size.x = call i64 @sycl.group_size(i32 0)
  %local.x = call i64 @sycl.local_id(i32 0)
  %first.x = mul i64 %group.x, %size.x
  %column = add i64 %first.x, %local.x
  %group.y = call i64 @sycl.group_id(i32 1)
  %size.y = call i64 @sycl.group_size(i32 1)
  %local.y = call i64 @sycl.local_id(i32 1)
  %first.y = mul i64 %group.y, %size.y
  %row = add i64 %first.y, %local.y
  %side = load i64, ptr %arguments, align 8
  %a.field = getelementptr i8, ptr %arguments, i64 8
  %a.handle = load i64, ptr %a.field, align 8
  %a = call ptr @sycl.read_only_address(i64 %a.handle, i64 4096)
  %b.field = getelementptr i8, ptr %arguments, i64 16
  %b.handle = load i64, ptr %b.field, align 8
  %b = call ptr @sycl.read_only_address(i64 %b.handle, i64 4096)
  %c.field = getelementptr i8, ptr %arguments, i64 24
  %c.handle = load i64, ptr %c.field, align 8
  %c = call ptr @sycl.global_address(i64 %c.handle)
  %a.tile.field = getelementptr i8, ptr %arguments, i64 32
  %a.tile.handle = load i64, ptr %a.tile.field, align 8
  %a.tile = call ptr @sycl.local_address(i64 %a.tile.handle)
  %b.tile = getelementptr [16 x float], ptr %a.tile, i64 1
  %row_start = mul i64 %row, %side
  %row_is_inside = icmp ult i64 %row, %side
  br i1 %row_is_inside, label %tiles, label %past_rows

tiles:
  %start = phi i64 [ 0, %entry ], [ %next_start, %end_of_tile ]
  %total = phi float [ 0.0, %entry ], [ %sum, %end_of_tile ]
  %has_tile = icmp ult i64 %start, %side
  br i1 %has_tile, label %fill, label %exit

fill:
  %a.column = add i64 %start, %local.x
  %a.index = add i64 %row_start, %a.column
  %a.from = getelementptr float, ptr %a, i64 %a.index
  %a.value = load float, ptr %a.from
  %a.to = getelementptr [4 x float], ptr %a.tile, i64 %local.y, i64 %local.x
  store float %a.value, ptr %a.to
  %b.row = add i64 %start, %local.y
  %b.row_start = mul i64 %b.row, %side
  %b.index = add i64 %b.row_start, %column
  %b.from = getelementptr float, ptr %b, i64 %b.index
  %b.value = load float, ptr %b.from
  %b.to = getelementptr [4 x float], ptr %b.tile, i64 %local.y, i64 %local.x
  store float %b.value, ptr %b.to
  call void @sycl.checked_barrier(i32 1)
  br label %terms

terms:
  %k = phi i64 [ 0, %fill ], [ %next_k, %term ]
  %sum = phi float [ %total, %fill ], [ %next_sum, %term ]
  %has_term = icmp ult i64 %k, 4
  br i1 %has_term, label %term, label %end_of_tile

term:
  %left.element = getelementptr [4 x float], ptr %a.tile, i64 %local.y, i64 %k
  %right.element = getelementptr [4 x float], ptr %b.tile, i64 %k, i64 %local.x
  %left = load float, ptr %left.element
  %right = load float, ptr %right.element
  %next_sum = call float @llvm.fmuladd.f32(float %left, float %right, float %sum)
  %next_k = add nuw i64 %k, 1
  br label %terms

end_of_tile:
  call void @sycl.checked_barrier(i32 2)
  %next_start = add nuw i64 %start, 4
  br label %tiles

past_rows:
  call void @sycl.failure_value(i32 0, i64 %side)
  call void @sycl.failure_value(i32 1, i64 %row)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  %c.index = add i64 %row_start, %column
  %to = getelementptr float, ptr %c, i64 %c.index
  store float %total, ptr %to
  ret void
}
