; A loop that has a barrier and two entries gets one header, which jumps to where each work-item was heading.
; Device test: hierarchy::private::reduce_in_a_branch_beside_an_atomic_counter
; RUN: workaround<REDUCIBLE_BARRIER_LOOPS,native>
; CHECK: ; nvptx
; CHECK: -  br i1 %is_late
; CHECK: = phi i32 [ 1, % ], [ 1, % ], [ 0, % ], [ 0, % ]
; CHECK-NOT: -  call void @llvm.nvvm.barrier
; CHECK-NOT: +  call void @llvm.nvvm.barrier
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %count.field = getelementptr i8, ptr %arguments, i64 8
  %count = load i32, ptr %count.field
  %starts_late.field = getelementptr i8, ptr %arguments, i64 16
  %starts_late = load i32, ptr %starts_late.field
  %is_late = icmp ne i32 %starts_late, 0
  br i1 %is_late, label %second, label %first

first:
  %i = phi i32 [ 0, %entry ], [ %next, %second ]
  store volatile i32 %i, ptr %element
  call void @sycl.checked_barrier(i32 0)
  br label %second

second:
  %j = phi i32 [ 1, %entry ], [ %i, %first ]
  %next = add i32 %j, 1
  store volatile i32 %next, ptr %element
  call void @sycl.checked_barrier(i32 1)
  %more = icmp ult i32 %next, %count
  br i1 %more, label %first, label %exit

exit:
  ret void
}
