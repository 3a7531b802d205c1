; Dereferencing a captured pointer is refused: it is an address in host memory.
; RUN: pointers
; CHECK: error: a kernel cannot follow a reference that it captured
define void @main_kernel(ptr %arguments) {
entry:
  %reference = load ptr, ptr %arguments
  %value = load i32, ptr %reference
  ret void
}
