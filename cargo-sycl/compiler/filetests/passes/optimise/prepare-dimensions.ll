; A loop over the three dimensions is unrolled, so that each id has a constant dimension.
; RUN: prepare
; CHECK-NOT: phi
; CHECK: @sycl.local_id(i32 0)
; CHECK: @sycl.local_id(i32 1)
; CHECK: @sycl.local_id(i32 2)
; CHECK-NOT: br
declare void @use(i64)

define void @main_kernel(ptr %arguments) {
entry:
  br label %loop
loop:
  %dimension = phi i32 [ 0, %entry ], [ %next, %loop ]
  %id = call i64 @sycl.local_id(i32 %dimension)
  call void @use(i64 %id)
  %next = add i32 %dimension, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
