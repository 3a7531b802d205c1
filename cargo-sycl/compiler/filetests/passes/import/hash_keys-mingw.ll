; With MinGW the keys are in the operating system's thread-local storage, which is not asked either.
; RUN: extract
; CHECK-NOT: VAL
; CHECK: alloca [2 x i64]
; CHECK-NOT: TlsGetValue
; CHECK: call void @use(
@_RNvNvNvNtNtNtC3std4hash6random11RandomState3new4KEYS3VAL = global [32 x i8] zeroinitializer, align 8

declare void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64, i64, i64, i64)
declare ptr @TlsGetValue(i32)
declare void @use(ptr)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  call void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64 1, i64 0, i64 8, i64 8)
  %keys = call ptr @_RNCNvNvNtNtNtC3std4hash6random11RandomState3new4KEYS0()
  call void @use(ptr %keys)
  ret void
}

define internal ptr @_RNCNvNvNtNtNtC3std4hash6random11RandomState3new4KEYS0() {
  %index = load i32, ptr @_RNvNvNvNtNtNtC3std4hash6random11RandomState3new4KEYS3VAL
  %keys = call ptr @TlsGetValue(i32 %index)
  ret ptr %keys
}
