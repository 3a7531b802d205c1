; The work-item that would set the flag may fail instead. So every 256 iterations the loop reads the launch's status
; word, and gives up if it is set.
; RUN: mark-spin-loops
; CHECK: , 255
; CHECK: call void @sycl.wait()
; CHECK: @sycl.launch_word(i32 32)
; CHECK: load atomic i32
; CHECK: call void @sycl.fail(i32 0)
define void @main_kernel(ptr %flag, i1 %in_bounds) {
entry:
  br i1 %in_bounds, label %poll, label %fail
poll:
  %value = load atomic i32, ptr %flag acquire, align 4
  %is_set = icmp ne i32 %value, 0
  br i1 %is_set, label %exit, label %poll
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
