; The code between the text markers becomes bytecode, and a loop that fetches and runs it. The three products share
; one handler. The code outside the markers stays compiled.
; RUN: interpreter
; CHECK: bytecode: 80 bytes
; CHECK: alloca [
; CHECK: %before = add i32 %x, 1
; CHECK-NOT: _text
; CHECK: %after = sub i32
; CHECK: !invariant.load
; CHECK: switch i32
; CHECK: mul i32
; CHECK-NOT: mul i32
define void @main_kernel(ptr %address) {
entry:
  %x = load i32, ptr %address
  %before = add i32 %x, 1
  br label %text
text:
  call void @sycl.enter_text()
  %second = mul i32 %before, %before
  %fourth = mul i32 %second, %second
  %eighth = mul i32 %fourth, %fourth
  call void @sycl.leave_text()
  %after = sub i32 0, %eighth
  store i32 %after, ptr %address
  ret void
}
