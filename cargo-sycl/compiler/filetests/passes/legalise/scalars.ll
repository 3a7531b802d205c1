; Operations that the target has are left as they are.
; RUN: scalars<spirv-kernel>
; CHECK: %word = load i64, ptr %address, align 8
; CHECK: %least = call i64 @llvm.umin.i64(i64 %word, i64 %limit)
; CHECK: %ones = call i64 @llvm.ctpop.i64(i64 %least)
; CHECK: cmpxchg ptr %address
; CHECK: extractvalue { i64, i1 }
define i1 @main_kernel(ptr %address, i64 %limit) {
entry:
  %word = load i64, ptr %address, align 8
  %least = call i64 @llvm.umin.i64(i64 %word, i64 %limit)
  %ones = call i64 @llvm.ctpop.i64(i64 %least)
  %swap = cmpxchg ptr %address, i64 %word, i64 %ones monotonic monotonic
  %won = extractvalue { i64, i1 } %swap, 1
  ret i1 %won
}
