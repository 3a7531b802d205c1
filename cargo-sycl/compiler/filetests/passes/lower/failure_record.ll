; The prologue skips the kernel if a launch that it watches has failed. A failing work-item sets the status word, and
; the first one to do so writes its value and its site, plus one, to the record.
; RUN: failures<nvptx> llvm<mem2reg,early-cse>
; CHECK: @sycl.launch_word(i32 48)
; CHECK: !invariant.load
; CHECK: store i32 1,
; CHECK: ret void
; CHECK-NOT: @sycl.fail
; CHECK: atomicrmw xchg
; CHECK: @sycl.launch_word(i32 40)
; CHECK: store i64 99,
; CHECK: store i64 6,
; CHECK-NOT: unreachable
define void @main_kernel() {
entry:
  call void @sycl.failure_value(i32 0, i64 99)
  call void @sycl.fail(i32 5)
  unreachable
}
