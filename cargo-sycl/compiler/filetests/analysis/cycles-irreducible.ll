; A loop with two entries is reported if it contains a convergent operation.
; RUN: print<cycles>
; CHECK: loop: second first; entries: second first
; CHECK: irreducible and convergent: second first
define void @main_kernel(i1 %condition, i1 %more) {
entry:
  br i1 %condition, label %first, label %second
first:
  call void @sycl.uniform_barrier()
  br label %second
second:
  br i1 %more, label %first, label %exit
exit:
  ret void
}
