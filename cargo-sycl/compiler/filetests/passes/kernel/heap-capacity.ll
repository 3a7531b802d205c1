; A vector that is filled to its capacity never grows, so it too becomes a variable.
; RUN: promote
; CHECK: alloca [8 x i8]
; CHECK-NOT: @sycl.heap
define void @main_kernel(ptr %arguments) {
entry:
  %first = call ptr @sycl.heap_allocate(i64 8, i64 1)
  br label %test
test:
  %len = phi i64 [ 0, %entry ], [ %next, %push ]
  %capacity = phi i64 [ 8, %entry ], [ %new_capacity, %push ]
  %block = phi ptr [ %first, %entry ], [ %new_block, %push ]
  %more = icmp ult i64 %len, 8
  br i1 %more, label %reserve, label %end
reserve:
  %full = icmp eq i64 %len, %capacity
  br i1 %full, label %grow, label %push
grow:
  %twice = shl i64 %capacity, 1
  %grown = call ptr @sycl.heap_resize(ptr %block, i64 %capacity, i64 1, i64 %twice)
  br label %push
push:
  %new_capacity = phi i64 [ %capacity, %reserve ], [ %twice, %grow ]
  %new_block = phi ptr [ %block, %reserve ], [ %grown, %grow ]
  %element = getelementptr i8, ptr %new_block, i64 %len
  store i8 1, ptr %element
  %next = add i64 %len, 1
  br label %test
end:
  %byte = load i8, ptr %block
  store i8 %byte, ptr %arguments
  call void @sycl.heap_release(ptr %block, i64 %capacity)
  ret void
}
