; The host launches `entry::<u8>` with a constant group size, which reaches the marker call through a variable. It
; launches `entry::<u16>` with two different sizes, so that kernel gets none.
; RUN: print<group-sizes>
; CHECK-NOT: u16
; CHECK: entry::<u8>: [32, 8, 1]
declare void @_RINvNtC8sycl_abi5entry17expect_group_sizehE(ptr, i64, i64, i64)
declare void @_RINvNtC8sycl_abi5entry17expect_group_sizetE(ptr, i64, i64, i64)

define void @launch_with_one_size() {
  %variable = alloca i64
  store i64 32, ptr %variable
  %x = load i64, ptr %variable
  call void @_RINvNtC8sycl_abi5entry17expect_group_sizehE(ptr null, i64 %x, i64 8, i64 1)
  ret void
}

define void @launch_with_two_sizes() {
  call void @_RINvNtC8sycl_abi5entry17expect_group_sizetE(ptr null, i64 64, i64 1, i64 1)
  call void @_RINvNtC8sycl_abi5entry17expect_group_sizetE(ptr null, i64 128, i64 1, i64 1)
  ret void
}
