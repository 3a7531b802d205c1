; An under-aligned load is cut into aligned pieces, and so is a store of three bytes. An aligned store stays whole.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: load i32
; CHECK: load i16, ptr %from, align 2
; CHECK: load i16
; CHECK: store i32
; CHECK: store i16
; CHECK: store i8
; CHECK-NOT: i24
define void @main_kernel(ptr %from, ptr %aligned, ptr %odd) {
entry:
  %word = load i32, ptr %from, align 2
  store i32 %word, ptr %aligned, align 4
  %three_bytes = trunc i32 %word to i24
  store i24 %three_bytes, ptr %odd, align 4
  ret void
}
