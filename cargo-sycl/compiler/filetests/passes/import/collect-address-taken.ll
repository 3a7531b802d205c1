; A function whose address is only taken is not device code yet, so its intrinsic is left alone.
; RUN: collect
; CHECK: define internal i64 @callback()
; CHECK: call i64 @_RNvNtC8sycl_abi10intrinsics8local_id(
; CHECK-NOT: @sycl.local_id
declare i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  store ptr @callback, ptr %arguments
  ret void
}

define internal i64 @callback() {
  %id = call i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32 0)
  ret i64 %id
}
