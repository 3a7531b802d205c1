; Sums each work-group's elements by halving in work-group memory, with a barrier in each step. The loop is uniform
; and the guard proves the one check, so no barrier needs a vote.
; ARGUMENT-SIZE: 32
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK-NOT: bar.red
; CHECK-NOT: atom.
; CHECK: st.shared.b32
; CHECK: bar.sync
; CHECK: ld.shared.b32
; CHECK: add.rn.f32
; CHECK-NOT: bar.red
; CHECK-NOT: atom.
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK-NOT: OpAtomic
; CHECK: OpControlBarrier
; CHECK: OpLoopMerge
; CHECK: OpFAdd
; CHECK: OpControlBarrier
; CHECK-NOT: OpAtomic
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK-NOT: OpAtomic
; CHECK: OpControlBarrier
; CHECK: OpFAdd
; CHECK: OpControlBarrier
; CHECK-NOT: OpAtomic
define void @main_kernel(ptr %arguments) {
entry:
  %group = call i64 @sycl.group_id(i32 0)
  %size = call i64 @sycl.group_size(i32 0)
  %local = call i64 @sycl.local_id(i32 0)
  %first = mul i64 %group, %size
  %i = add i64 %first, %local
  %length = load i64, ptr %arguments, align 8
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %fill, label %past_end

fill:
  %input.field = getelementptr i8, ptr %arguments, i64 8
  %input.handle = load i64, ptr %input.field, align 8
  %input = call ptr @sycl.read_only_address(i64 %input.handle, i64 4096)
  %partial.field = getelementptr i8, ptr %arguments, i64 16
  %partial.handle = load i64, ptr %partial.field, align 8
  %partial = call ptr @sycl.local_address(i64 %partial.handle)
  %from = getelementptr float, ptr %input, i64 %i
  %value = load float, ptr %from
  %own = getelementptr float, ptr %partial, i64 %local
  store float %value, ptr %own
  call void @sycl.checked_barrier(i32 1)
  %first_half = lshr i64 %size, 1
  br label %steps

steps:
  %half = phi i64 [ %first_half, %fill ], [ %next_half, %latch ]
  %is_done = icmp eq i64 %half, 0
  br i1 %is_done, label %finish, label %step

step:
  %is_active = icmp ult i64 %local, %half
  br i1 %is_active, label %add, label %latch

add:
  %other = getelementptr float, ptr %own, i64 %half
  %left = load float, ptr %own
  %right = load float, ptr %other
  %sum = fadd float %left, %right
  store float %sum, ptr %own
  br label %latch

latch:
  call void @sycl.checked_barrier(i32 2)
  %next_half = lshr i64 %half, 1
  br label %steps

finish:
  %is_leader = icmp eq i64 %local, 0
  br i1 %is_leader, label %publish, label %exit

publish:
  %sums.field = getelementptr i8, ptr %arguments, i64 24
  %sums.handle = load i64, ptr %sums.field, align 8
  %sums = call ptr @sycl.global_address(i64 %sums.handle)
  %total = load float, ptr %partial
  %to = getelementptr float, ptr %sums, i64 %group
  store float %total, ptr %to
  br label %exit

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  ret void
}
