; The thread-local keys of `RandomState` become a variable, and the operating system is not asked for them.
; RUN: extract
; CHECK: @main_kernel
; CHECK: alloca [17 x i8]
; CHECK-NOT: threadlocal
; CHECK-NOT: random_keys
@_RNvNvNvNtNtNtC3std4hash6random11RandomState3new4KEYS3VAL = thread_local global [17 x i8] zeroinitializer, align 8

declare void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64, i64, i64, i64)
declare { i64, i64 } @_RNvNtNtC3std3sys6random19hashmap_random_keys()
declare void @use(ptr)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  call void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64 1, i64 0, i64 8, i64 8)
  %variable = call ptr @llvm.threadlocal.address.p0(ptr @_RNvNvNvNtNtNtC3std4hash6random11RandomState3new4KEYS3VAL)
  %keys = call { i64, i64 } @_RNvNtNtC3std3sys6random19hashmap_random_keys()
  store { i64, i64 } %keys, ptr %variable
  call void @use(ptr %variable)
  ret void
}
