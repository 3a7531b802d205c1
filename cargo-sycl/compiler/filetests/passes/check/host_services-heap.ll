; Of several host services, the error names the most telling: here the heap, and not the foreign function.
; RUN: host-services
; CHECK: error: a kernel cannot allocate on the heap
declare void @foreign()
declare ptr @_RNvC7___rustc12___rust_alloc(i64, i64)

define void @main_kernel(ptr %arguments) {
entry:
  call void @foreign()
  %memory = call ptr @_RNvC7___rustc12___rust_alloc(i64 4, i64 4)
  ret void
}
