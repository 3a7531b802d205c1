; A compare-and-swap that retries with the value that it has just found is lock-free, and does not wait.
; RUN: print<spin-loops>
; CHECK: lock-free: retry
; CHECK-NOT: waits:
define void @main_kernel(ptr %word) {
entry:
  %first = load atomic i32, ptr %word monotonic, align 4
  br label %retry
retry:
  %expected = phi i32 [ %first, %entry ], [ %found, %retry ]
  %new = mul i32 %expected, 3
  %swap = cmpxchg ptr %word, i32 %expected, i32 %new monotonic monotonic
  %found = extractvalue { i32, i1 } %swap, 0
  %won = extractvalue { i32, i1 } %swap, 1
  br i1 %won, label %exit, label %retry
exit:
  ret void
}
