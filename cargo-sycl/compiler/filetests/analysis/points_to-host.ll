; Bytes from the captures may be a host address, even after passing through a call as an integer.
; RUN: print<points-to>
; CHECK: %arguments: [Captures]
; CHECK: %pointer: [], may be a host address
define void @main_kernel(ptr %arguments) {
entry:
  %word = load i64, ptr %arguments
  %same = call i64 @identity(i64 %word)
  %pointer = inttoptr i64 %same to ptr
  store i32 0, ptr %pointer
  ret void
}

define internal i64 @identity(i64 %word) {
  ret i64 %word
}
