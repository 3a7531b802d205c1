; A sub-group operation in a recursive function is refused.
; RUN: flatten-calls
; CHECK: error: an item loop or a sub-group operation cannot be part of a recursion
define void @main_kernel(i32 %n) {
entry:
  call void @descend(i32 %n)
  ret void
}

define internal void @descend(i32 %n) convergent {
entry:
  %first = call i32 @sycl.shuffle(i32 %n, i32 0)
  %is_zero = icmp eq i32 %first, 0
  br i1 %is_zero, label %exit, label %recurse
recurse:
  %less = add i32 %first, -1
  call void @descend(i32 %less)
  br label %exit
exit:
  ret void
}
