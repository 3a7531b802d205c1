; The roots are the kernel and the bodies of its item loops. Both functions of a cycle are recursive, but what they
; call is not. A function that no root reaches is left out.
; RUN: print<call-graph>
; CHECK: @main_kernel calls [@even]
; CHECK-NOT: recursive
; CHECK: @body calls [@leaf]
; CHECK-NOT: recursive
; CHECK: @even calls [@odd], recursive
; CHECK: @odd calls [@leaf, @even], recursive
; CHECK: @leaf calls []
; CHECK-NOT: recursive
; CHECK-NOT: unused
define void @main_kernel(ptr %arguments) {
entry:
  call void @even()
  call void @sycl.item_loop(ptr @body, ptr null)
  ret void
}

define internal void @body(ptr %captures) {
  call void @leaf()
  ret void
}

define internal void @even() {
  call void @odd()
  ret void
}

define internal void @odd() {
  call void @leaf()
  call void @even()
  ret void
}

define internal void @leaf() {
  ret void
}

define internal void @unused() {
  ret void
}
