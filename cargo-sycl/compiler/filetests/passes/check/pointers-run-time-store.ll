; An `Option<&T>` that is stored in a buffer may always be `None`, so the store is checked at run time.
; RUN: pointers
; CHECK: site 0: [Text("stored a reference or a pointer of the kernel's own in a buffer
; CHECK: , i64 4294967296, i64 0
; CHECK: icmp ne i64
; CHECK: br i1
; CHECK: store ptr
; CHECK: call void @sycl.fail(i32 0)
define void @main_kernel(ptr %arguments) {
entry:
  %variable = alloca i32
  %is_some = load i1, ptr %arguments
  %option = select i1 %is_some, ptr %variable, ptr null
  %buffer = call ptr @sycl.global_address(i64 256)
  %element = call ptr @sycl.element_memory(ptr %buffer)
  store ptr %option, ptr %element
  ret void
}
