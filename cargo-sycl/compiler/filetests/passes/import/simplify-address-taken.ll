; A function whose address escapes is kept, and becomes device code.
; RUN: simplify
; CHECK: store ptr @callback
; CHECK: define internal i64 @callback()
; CHECK: call i64 @sycl.local_id(i32 0)
; CHECK-NOT: intrinsics
declare i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  store ptr @callback, ptr %arguments
  ret void
}

define internal i64 @callback() {
  %id = call i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32 0)
  ret i64 %id
}
