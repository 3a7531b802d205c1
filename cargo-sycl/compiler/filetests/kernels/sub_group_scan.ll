; An inclusive scan of a sub-group by shuffles. A warp's width is known, so there the loop is unrolled into five.
; ARGUMENT-SIZE: 16
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK: %laneid
; CHECK: shfl.sync.up.b32
; CHECK: shfl.sync.up.b32
; CHECK: shfl.sync.up.b32
; CHECK: shfl.sync.up.b32
; CHECK: shfl.sync.up.b32
; CHECK-NOT: shfl.sync
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: BuiltIn SubgroupLocalInvocationId
; CHECK: OpLoopMerge
; CHECK: OpGroupNonUniformShuffle
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: BuiltIn SubgroupLocalInvocationId
; CHECK: Shuffle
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
  %data.field = getelementptr i8, ptr %arguments, i64 8
  %data.handle = load i64, ptr %data.field, align 8
  %data = call ptr @sycl.global_address(i64 %data.handle)
  %element = getelementptr i32, ptr %data, i64 %i
  %value = load i32, ptr %element
  %lane = call i32 @sycl.lane()
  %width = call i32 @sycl.sub_group_width()
  call void @sycl.sub_group_convergence(i32 1)
  br label %steps

steps:
  %distance = phi i32 [ 1, %start ], [ %doubled, %step ]
  %sum = phi i32 [ %value, %start ], [ %next_sum, %step ]
  %has_step = icmp ult i32 %distance, %width
  br i1 %has_step, label %step, label %exit

step:
  %earlier = call i32 @sycl.shuffle_up(i32 %sum, i32 %distance)
  %has_earlier = icmp uge i32 %lane, %distance
  %term = select i1 %has_earlier, i32 %earlier, i32 0
  %next_sum = add i32 %sum, %term
  %doubled = shl i32 %distance, 1
  br label %steps

past_end:
  call void @sycl.failure_value(i32 0, i64 %length)
  call void @sycl.failure_value(i32 1, i64 %i)
  call void @sycl.fail(i32 0)
  unreachable

exit:
  store i32 %sum, ptr %element
  ret void
}
