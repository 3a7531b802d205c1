; The first kernel gets a module of its own and the name `main_kernel`. Its declaration call is removed, and it keeps
; only its own failure sites, renumbered.
; RUN: simplify
; CHECK: site 1: [Text("first")]
; RUN: extract
; CHECK: RUN: extract
; CHECK-NOT: second
; CHECK: site 0: [Text("first")]
; CHECK-NOT: site 1
; CHECK: define void @main_kernel(
; CHECK-NOT: declare_kernel
; CHECK: call void @sycl.fail(i32 0)
; CHECK-NOT: define
@first = private constant [5 x i8] c"first"
@second = private constant [6 x i8] c"second"

declare void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64, i64, i64, i64)
declare void @_RNvNtC4core9panicking9panic_fmt(ptr, ptr, ptr) noreturn

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  call void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64 1, i64 0, i64 8, i64 8)
  call void @_RNvNtC4core9panicking9panic_fmt(ptr @first, ptr inttoptr (i64 11 to ptr), ptr null)
  unreachable
}

define void @_RINvNtC8sycl_abi5entry5entrytE(ptr %arguments) {
entry:
  call void @_RNvNtC8sycl_abi10intrinsics14declare_kernel(i64 2, i64 0, i64 8, i64 8)
  call void @_RNvNtC4core9panicking9panic_fmt(ptr @second, ptr inttoptr (i64 13 to ptr), ptr null)
  unreachable
}
