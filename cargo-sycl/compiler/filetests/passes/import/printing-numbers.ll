; The formatter of a `u32` gets a second path that sends the number to the host. This kernel cannot read its own
; text, so extraction keeps only that path.
; RUN: collect
; CHECK: call i1 @sycl.host_formats_numbers()
; CHECK: call i1 @write_digits(
; CHECK: call i1 @_RNvNtNtC15sycl_device_lib7support5print6number(
; RUN: extract
; CHECK: @main_kernel
; CHECK-NOT: host_formats_numbers
; CHECK-NOT: @write_digits
; CHECK: call i1 @_RNvNtNtC15sycl_device_lib7support5print6number(
; CHECK-NOT: @write_digits
declare void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64, i64, i64, i64)
declare i1 @write_digits(ptr, ptr)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  call void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64 1, i64 0, i64 8, i64 8)
  %failed = call i1 @_RNvYmNtNtC4core3fmt7Display3fmt(ptr %arguments, ptr %arguments)
  ret void
}

define internal i1 @_RNvYmNtNtC4core3fmt7Display3fmt(ptr %value, ptr %formatter) {
entry:
  %failed = call i1 @write_digits(ptr %value, ptr %formatter)
  ret i1 %failed
}

define i1 @_RNvNtNtC15sycl_device_lib7support5print6number(i32 %kind, i64 %low, i64 %high, ptr %formatter) {
entry:
  store i64 %low, ptr %formatter
  ret i1 false
}
