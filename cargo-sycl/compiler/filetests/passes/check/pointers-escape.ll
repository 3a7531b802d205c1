; Storing the address of a stack variable in a buffer is refused, even as an integer.
; RUN: pointers
; CHECK: error: a kernel cannot store a reference or a pointer in a buffer
define void @main_kernel(ptr %arguments) {
entry:
  %variable = alloca i32
  %buffer = call ptr @sycl.global_address(i64 256)
  %address = ptrtoint ptr %variable to i64
  store i64 %address, ptr %buffer
  ret void
}
