; What a kernel calls is loaded and marked for inlining, without the host's attributes. Intrinsics become builtins or
; instructions. A function that no kernel reaches is not loaded.
; RUN: collect
; CHECK-NOT: @host_only
; CHECK: define internal void @helper(
; CHECK: call i64 @sycl.local_id(i32 0)
; CHECK: atomicrmw fadd ptr %sum
; CHECK-NOT: intrinsics
; CHECK-NOT: @host_only
declare i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32)
declare float @_RNvNtC8sycl_abi10intrinsics14atomic_add_f32(ptr, float)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
  call void @helper(ptr %arguments)
  ret void
}

define internal void @helper(ptr %sum) noinline "target-cpu"="x86-64" {
  %id = call i64 @_RNvNtC8sycl_abi10intrinsics8local_id(i32 0)
  %value = uitofp i64 %id to float
  %old = call float @_RNvNtC8sycl_abi10intrinsics14atomic_add_f32(ptr %sum, float %value)
  ret void
}

define void @host_only() {
  ret void
}
