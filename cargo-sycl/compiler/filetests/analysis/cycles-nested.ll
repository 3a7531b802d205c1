; An outer loop is listed before its inner loop. A barrier in a reducible loop is not reported.
; RUN: print<cycles>
; CHECK: loop: outer inner latch; entries: outer
; CHECK: loop: inner; entries: inner
; CHECK-NOT: irreducible
define void @main_kernel(i1 %more_inner, i1 %more_outer) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  call void @sycl.uniform_barrier()
  br i1 %more_inner, label %inner, label %latch
latch:
  br i1 %more_outer, label %outer, label %exit
exit:
  ret void
}
