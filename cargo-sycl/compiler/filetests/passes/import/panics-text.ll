; `panic!("too large")` becomes a failure site with the message and the line of its `Location`. No constant is left.
; RUN: simplify
; CHECK: site 0 at line 42: [Text("too large")]
; CHECK-NOT: constant
; CHECK: call void @sycl.fail(i32 0)
; CHECK-NOT: panic_fmt
@text = private constant [9 x i8] c"too large"
@file = private constant [7 x i8] c"main.rs"
@location = private constant { ptr, i64, i32, i32 } { ptr @file, i64 7, i32 42, i32 5 }

declare void @_RNvNtC4core9panicking9panic_fmt(ptr, ptr, ptr) noreturn

define void @_RINvNtC8sycl_abi5entry5entryhE(ptr %arguments) {
entry:
  ; For a plain string, the second word of `fmt::Arguments` is twice its length plus one.
  call void @_RNvNtC4core9panicking9panic_fmt(ptr @text, ptr inttoptr (i64 19 to ptr), ptr @location)
  unreachable
}
