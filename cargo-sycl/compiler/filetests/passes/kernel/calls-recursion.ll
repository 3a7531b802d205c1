; A recursive function becomes blocks of the kernel. Its stack has 10 frames of 8 bytes, for `%n` and the return
; point. Entering it checks for overflow, and returning is a switch over the call sites.
; RUN: flatten-calls
; CHECK: site 0: [Text("stack overflow: the recursion went deeper than 10 calls
; CHECK: alloca [80 x i8]
; CHECK-NOT: @factorial
; CHECK-NOT: recursion_depth
; CHECK: call void @sycl.fail(i32 0)
; CHECK-NOT: @factorial
define void @main_kernel(ptr %output, i32 %n) {
entry:
  call void @sycl.recursion_depth(i64 10)
  %result = call i32 @factorial(i32 %n)
  store i32 %result, ptr %output
  ret void
}

define internal i32 @factorial(i32 %n) {
entry:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %exit, label %recurse
recurse:
  %less = add i32 %n, -1
  %rest = call i32 @factorial(i32 %less)
  %product = mul i32 %rest, %n
  br label %exit
exit:
  %result = phi i32 [ 1, %entry ], [ %product, %recurse ]
  ret i32 %result
}
