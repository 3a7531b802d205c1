; A call of a parser that would be slow to compile is bracketed by markers for the interpreter. Other calls are not.
; Unrolling makes the parser that large, and once it is marked it is made external, to keep it out of the snapshot.
; RUN: llvm<loop-unroll> text llvm<elim-avail-extern>
; CHECK-NOT: enter_text
; CHECK: call void @other()
; CHECK: call void @sycl.enter_text()
; CHECK: call void @_RNvC3app5parse(
; CHECK: call void @sycl.leave_text()
; CHECK: call void @other()
define void @main_kernel(ptr %arguments) {
entry:
  call void @other()
  call void @_RNvC3app5parse(ptr %arguments)
  call void @other()
  ret void
}

define internal void @other() {
entry:
  ret void
}

define available_externally void @_RNvC3app5parse(ptr %text) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %character = load volatile i8, ptr %text
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 200
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.full"}}
