; In a kernel with sub-groups, a divergent boolean that is carried round a loop with a barrier is mixed with a
; divergent zero on each edge.
; RUN: workaround<DIVERGENT_LOOP_CONDITIONS>
; CHECK: ; spirv-kernel
; CHECK: +% = OpLogicalNotEqual
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %count.field = getelementptr i8, ptr %arguments, i64 8
  %count = load i32, ptr %count.field
  %lane = call i32 @sycl.lane()
  %is_low = icmp ult i32 %lane, 3
  %is_high = icmp ugt i32 %lane, 5
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %current = phi i1 [ %is_low, %entry ], [ %other, %loop ]
  %other = phi i1 [ %is_high, %entry ], [ %current, %loop ]
  %value = select i1 %current, i32 %i, i32 7
  store i32 %value, ptr %element
  call void @sycl.checked_barrier(i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
