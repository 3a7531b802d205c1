; An `i24` is held in an `i32` whose top byte is zero. A sum is masked, and a signed comparison extends the sign first.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: i24
; CHECK: add i32
; CHECK: , 16777215
; CHECK: ashr i32
; CHECK: icmp slt i32
; CHECK-NOT: i24
define i1 @main_kernel(i32 %x) {
entry:
  %narrow = trunc i32 %x to i24
  %sum = add i24 %narrow, 100
  %is_negative = icmp slt i24 %sum, 0
  ret i1 %is_negative
}
