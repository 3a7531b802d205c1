; Post-dominance ignores paths that never return, so a bounds check in a loop does not hide the loop's latch.
; RUN: print<cfg>
; CHECK: loop: dominator entry, post-dominator latch
; CHECK: latch: dominator loop, post-dominator exit
; CHECK: fail: dominator loop, post-dominator NeverReturns
define void @main_kernel(i1 %in_bounds, i1 %more) {
entry:
  br label %loop
loop:
  br i1 %in_bounds, label %latch, label %fail
latch:
  br i1 %more, label %loop, label %exit
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
