; A loop with a `continue` gets one latch, so `loop-simplify` does not make two loops of it.
; RUN: latches llvm<loop-simplify>
; CHECK-NOT: outer
; CHECK: , %body ], [ %larger, %add ]
define void @main_kernel(ptr %arguments) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ], [ %next, %add ]
  %sum = phi i32 [ 0, %entry ], [ %sum, %body ], [ %larger, %add ]
  %more = icmp ult i32 %i, 100
  br i1 %more, label %body, label %exit
body:
  %next = add i32 %i, 1
  %skips = icmp eq i32 %i, 7
  br i1 %skips, label %header, label %add
add:
  %larger = add i32 %sum, %i
  br label %header
exit:
  store i32 %sum, ptr %arguments
  ret void
}
