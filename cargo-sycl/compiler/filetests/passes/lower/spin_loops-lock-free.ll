; A compare-and-swap loop that is lock-free always makes progress, and is left alone.
; RUN: mark-spin-loops lower-spin-loops<nvptx>
; CHECK-NOT: @sycl.
; CHECK: br i1 %won, label %exit, label %retry
; CHECK-NOT: @sycl.
define void @main_kernel(ptr %word) {
entry:
  br label %retry
retry:
  %expected = phi i32 [ 0, %entry ], [ %found, %retry ]
  %new = mul i32 %expected, 3
  %swap = cmpxchg ptr %word, i32 %expected, i32 %new monotonic monotonic
  %found = extractvalue { i32, i1 } %swap, 0
  %won = extractvalue { i32, i1 } %swap, 1
  br i1 %won, label %exit, label %retry
exit:
  ret void
}
