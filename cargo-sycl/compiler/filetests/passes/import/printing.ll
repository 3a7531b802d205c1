; `std`'s print function is replaced with the device library's.
; RUN: collect
; CHECK-NOT: stdio
; CHECK: call void @_RNvNtNtC15sycl_device_lib7support5print9to_stdout(ptr %arguments, ptr null)
; CHECK-NOT: stdio
declare void @_RNvNtNtC3std2io5stdio6__print(ptr, ptr)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  call void @_RNvNtNtC3std2io5stdio6__print(ptr %arguments, ptr null)
  ret void
}

define void @_RNvNtNtC15sycl_device_lib7support5print9to_stdout(ptr %template, ptr %values) {
  ret void
}
