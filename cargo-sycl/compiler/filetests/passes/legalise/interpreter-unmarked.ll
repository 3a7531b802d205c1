; A kernel without text markers gets no bytecode and no interpreter.
; RUN: interpreter
; CHECK: bytecode: 0 bytes
; CHECK-NOT: sycl.bytecode
; CHECK: %square = mul i32 %x, %x
; CHECK-NOT: switch
define void @main_kernel(ptr %address, i32 %x) {
entry:
  br label %body
body:
  %square = mul i32 %x, %x
  store i32 %square, ptr %address
  ret void
}
