; A loop that is to be unrolled if it is short is not, if it has a loop inside.
; RUN: short-loops
; CHECK: call void @sycl.unroll(i64 %i)
; CHECK-NOT: call void @sycl.unroll
declare i1 @more(i64)

define void @main_kernel() {
entry:
  br label %short
short:
  %i = phi i64 [ 0, %entry ], [ %i.next, %short ]
  call void @sycl.unroll_if_short(i64 %i)
  %i.next = add i64 %i, 1
  %i.more = icmp ult i64 %i.next, 16
  br i1 %i.more, label %short, label %outer
outer:
  %j = phi i64 [ 0, %short ], [ %j.next, %latch ]
  call void @sycl.unroll_if_short(i64 %j)
  br label %inner
inner:
  %again = call i1 @more(i64 %j)
  br i1 %again, label %inner, label %latch
latch:
  %j.next = add i64 %j, 1
  %j.more = icmp ult i64 %j.next, 16
  br i1 %j.more, label %outer, label %exit
exit:
  ret void
}
