; A request to unroll becomes loop metadata only in the guarded variant. A condition that no guard has proved is false.
; RUN: hints<guarded>
; CHECK: call void @use(i1 false)
; CHECK-NOT: sycl.unroll
; CHECK: label %exit, !llvm.loop
; RUN: hints
; CHECK: call void @use(i1 false)
; CHECK-NOT: sycl.unroll
; CHECK-NOT: !llvm.loop
declare void @use(i1)

define void @main_kernel(i1 %is_aligned) {
entry:
  %proved = call i1 @sycl.proved(i1 %is_aligned)
  call void @use(i1 %proved)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @sycl.unroll(i64 %i)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 500
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
