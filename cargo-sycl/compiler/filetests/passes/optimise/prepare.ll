; The kernel's parameter gets its attributes and variables are promoted. A long loop keeps its test in the header,
; where the guard needs it: it is neither rotated nor unrolled.
; ARGUMENT-SIZE: 16
; RUN: prepare
; CHECK: ptr noalias readonly align 8 dereferenceable(16) %arguments
; CHECK-NOT: alloca
; CHECK: header:
; CHECK: phi i64
; CHECK: br i1 %more, label %body, label %exit
; CHECK: call void @use(
; CHECK-NOT: @use
; CHECK: br label %header
declare void @use(i64)

define void @main_kernel(ptr %arguments) {
entry:
  %counter = alloca i64
  store i64 0, ptr %counter
  br label %header
header:
  %i = load i64, ptr %counter
  %more = icmp ult i64 %i, 16
  br i1 %more, label %body, label %exit
body:
  call void @use(i64 %i)
  %next = add i64 %i, 1
  store i64 %next, ptr %counter
  br label %header
exit:
  ret void
}
