; A call through a constant vtable becomes direct. Its target is then loaded and inlined too, which leaves one function.
; RUN: simplify
; CHECK-NOT: @vtable
; CHECK: call i64 @sycl.local_id(i32 0)
; CHECK: store i64
; CHECK-NOT: define
@vtable = internal constant [1 x ptr] [ptr @method]

declare i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  %result = call i64 @call_virtual(ptr @vtable)
  store i64 %result, ptr %arguments
  ret void
}

define internal i64 @call_virtual(ptr %vtable) {
  %method = load ptr, ptr %vtable
  %result = call i64 %method()
  ret i64 %result
}

define internal i64 @method() {
  %id = call i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32 0)
  ret i64 %id
}
