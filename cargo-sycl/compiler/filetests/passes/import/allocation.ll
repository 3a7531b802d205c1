; The global allocator is replaced with the device library's, even if the program defines its own.
; RUN: simplify
; CHECK-NOT: rustc
; CHECK: call ptr @sycl.heap_allocate(i64 24, i64 8)
; CHECK-NOT: malloc
declare ptr @malloc(i64)
declare void @_RNvC7___rustc35___rust_no_alloc_shim_is_unstable_v2()
declare ptr @_RNvNtC8sycl_abi10intrinsics13heap_allocate(i64, i64)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  call void @_RNvC7___rustc35___rust_no_alloc_shim_is_unstable_v2()
  %block = call ptr @_RNvC7___rustc12___rust_alloc(i64 24, i64 8)
  store ptr %block, ptr %arguments
  ret void
}

define ptr @_RNvC7___rustc12___rust_alloc(i64 %size, i64 %align) {
  %block = call ptr @malloc(i64 %size)
  ret ptr %block
}

define ptr @_RNvNtNtC15sycl_device_lib7support6global5alloc(i64 %size, i64 %align) {
  %block = call ptr @_RNvNtC8sycl_abi10intrinsics13heap_allocate(i64 %size, i64 %align)
  ret ptr %block
}
