; A small function that is not recursive is simply inlined, with no switch and no stack.
; RUN: resolve-calls flatten-calls
; CHECK-NOT: site
; CHECK-NOT: alloca
; CHECK-NOT: call i32
; CHECK: mul i32
; CHECK: mul i32
; CHECK-NOT: switch
; CHECK-NOT: define
define void @main_kernel(ptr %output, i32 %x) {
entry:
  %second = call i32 @square(i32 %x)
  %fourth = call i32 @square(i32 %second)
  store i32 %fourth, ptr %output
  ret void
}

define internal i32 @square(i32 %x) noinline {
entry:
  %product = mul i32 %x, %x
  ret i32 %product
}
