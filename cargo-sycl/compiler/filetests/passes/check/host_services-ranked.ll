; Of several host services, the error names the most telling: here the file, and not the foreign function.
; RUN: host-services
; CHECK: error: a kernel cannot use files
declare void @foreign()
declare void @_RNvNtC3std2fs8metadata()

define void @main_kernel(ptr %arguments) {
entry:
  call void @foreign()
  call void @_RNvNtC3std2fs8metadata()
  ret void
}
