; Each work-item iterates until its point escapes, so the loop's exit is divergent. Products and sums that the source
; does not fuse stay apart, as on the host.
; ARGUMENT-SIZE: 32
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK-NOT: fma.
; CHECK: mul.rn.f32
; CHECK: add.rn.f32
; CHECK-NOT: fma.
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: NoContraction
; CHECK: OpLoopMerge
; CHECK: OpFMul
; CHECK: OpFAdd
; CHECK-NOT: Fma
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: ContractionOff
; CHECK: OpFMul
; CHECK: OpFAdd
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %length = load i64, ptr %arguments, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %start, label %past_end

start:
  %points.field = getelementptr i8, ptr %arguments, i64 8
  %points.handle = load i64, ptr %points.field, align 8
  %points = call ptr @sycl.read_only_address(i64 %points.handle, i64 4096)
  %limit.field = getelementptr i8, ptr %arguments, i64 24
  %limit = load i32, ptr %limit.field
  %real.element = getelementptr [2 x float], ptr %points, i64 %i, i64 0
  %imaginary.element = getelementptr [2 x float], ptr %points, i64 %i, i64 1
  %real = load float, ptr %real.element
  %imaginary = load float, ptr %imaginary.element
  br label %loop

loop:
  %count = phi i32 [ 0, %start ], [ %next_count, %step ]
  %x = phi float [ 0.0, %start ], [ %next_x, %step ]
  %y = phi float [ 0.0, %start ], [ %next_y, %step ]
  %more = icmp ult i32 %count, %limit
  br i1 %more, label %test, label %exit

test:
  %xx = fmul float %x, %x
  %yy = fmul float %y, %y
  %norm = fadd float %xx, %yy
  %has_escaped = fcmp ogt float %norm, 4.0
  br i1 %has_escaped, label %exit, label %step

step:
  %difference = fsub float %xx, %yy
  %next_x = fadd float %difference, %real
  %xy = fmul float %x, %y
  %twice = fadd float %xy, %xy
  %next_y = fadd float %twice, %imaginary
  %next_count = add nuw i32 %count, 1
  br label %loop

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  %counts.field = getelementptr i8, ptr %arguments, i64 16
  %counts.handle = load i64, ptr %counts.field, align 8
  %counts = call ptr @sycl.global_address(i64 %counts.handle)
  %to = getelementptr i32, ptr %counts, i64 %i
  store i32 %count, ptr %to
  ret void
}
