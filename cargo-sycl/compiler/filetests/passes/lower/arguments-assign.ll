; Each launch word that is read becomes a parameter. If there is no room for all, one parameter is the address of
; the arguments' copy, and the rest are loaded from that.
; RUN: assign-parameters<4>
; CHECK: parameters: [0, 80, 96, 104]
; CHECK-NOT: launch_word
; CHECK-NOT: load
; CHECK: @sycl.parameter(i32 3)
; RUN: assign-parameters<3>
; CHECK: parameters: [0, 72, 80]
; CHECK: @sycl.parameter(i32 2)
; CHECK: i64 16
; CHECK: load i64
; CHECK: i64 24
; CHECK: load i64
; CHECK-NOT: launch_word
define void @main_kernel() {
entry:
  %header = call i64 @sycl.launch_word(i32 0)
  %first = call i64 @sycl.launch_word(i32 80)
  %third = call i64 @sycl.launch_word(i32 96)
  %fourth = call i64 @sycl.launch_word(i32 104)
  ret void
}
