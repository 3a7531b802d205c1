; In `panic!("got {} in {}", number, point)` the `u32` goes into the failure record, for the host to format. The
; user's own type prints as `_`. Neither formatter is left.
; RUN: simplify
; CHECK: site 0: [Text("got "), Value(Unsigned(32), Display), Text(" in "), Text("_")]
; CHECK-NOT: alloca
; CHECK: call void @sycl.failure_value(i32 0, i64
; CHECK: call void @sycl.fail(i32 0)
; CHECK-NOT: Display
@template = private constant [13 x i8] c"\04got \C0\04 in \C0\00"

declare void @_RNvNtC4core9panicking9panic_fmt(ptr, ptr, ptr) noreturn
declare i1 @_RNvYmNtNtC4core3fmt7Display3fmt(ptr, ptr)
declare i1 @_RNvYNtC3app5PointNtNtC4core3fmt7Display3fmt(ptr, ptr)

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  %values = alloca [4 x ptr]
  store ptr %arguments, ptr %values
  %values.1 = getelementptr ptr, ptr %values, i64 1
  store ptr @_RNvYmNtNtC4core3fmt7Display3fmt, ptr %values.1
  %values.2 = getelementptr ptr, ptr %values, i64 2
  %point = getelementptr i8, ptr %arguments, i64 8
  store ptr %point, ptr %values.2
  %values.3 = getelementptr ptr, ptr %values, i64 3
  store ptr @_RNvYNtC3app5PointNtNtC4core3fmt7Display3fmt, ptr %values.3
  call void @_RNvNtC4core9panicking9panic_fmt(ptr @template, ptr %values, ptr null)
  unreachable
}
