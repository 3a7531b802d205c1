; A parser that is quick to compile is not marked for the interpreter.
; RUN: text
; CHECK-NOT: enter_text
; CHECK: call i8 @_RNvC3app5parse(
; CHECK-NOT: leave_text
define void @main_kernel(ptr %arguments) {
entry:
  %digit = call i8 @_RNvC3app5parse(ptr %arguments)
  ret void
}

define internal i8 @_RNvC3app5parse(ptr %text) {
entry:
  %character = load i8, ptr %text
  %digit = sub i8 %character, 48
  ret i8 %digit
}
