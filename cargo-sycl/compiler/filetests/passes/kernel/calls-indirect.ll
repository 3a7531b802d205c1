; A function's address becomes a number, and an indirect call becomes a switch over the functions of its type. Any
; other number is a failure. A function of another type can no longer be called, and is deleted.
; RUN: resolve-calls
; CHECK: site 0: [Text("called a pointer that is not a function
; CHECK: @table = internal constant [3 x ptr] [ptr inttoptr (i64 1 to ptr), ptr inttoptr (i64 2 to ptr),
; CHECK: call i32 @indirect.0(i32 7, ptr %callee)
; CHECK-NOT: @other_type
; CHECK: switch i64
; CHECK: call void @sycl.fail(i32 0)
; CHECK: call i32 @double(
; CHECK: call i32 @negate(
@table = internal constant [3 x ptr] [ptr @double, ptr @negate, ptr @other_type]

define void @main_kernel(ptr %arguments) {
entry:
  %index = load i32, ptr %arguments
  %slot = getelementptr ptr, ptr @table, i32 %index
  %callee = load ptr, ptr %slot
  %result = call i32 %callee(i32 7)
  ret void
}

define internal i32 @double(i32 %x) {
  %result = shl i32 %x, 1
  ret i32 %result
}

define internal i32 @negate(i32 %x) {
  %result = sub i32 0, %x
  ret i32 %result
}

define internal void @other_type() {
  ret void
}
