; An `i128` is held in two words. A product uses the high half of a 64-bit product, and a sum carries.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: i128 %
; CHECK: mul i64 %a, %b
; CHECK: call i64 @sycl.umulhi.i64(i64 %a, i64 %b)
; CHECK: icmp ult i64
; CHECK: store i64
; CHECK: store i64
; CHECK-NOT: i128
define void @main_kernel(ptr %output, i64 %a, i64 %b) {
entry:
  %a.wide = zext i64 %a to i128
  %b.wide = zext i64 %b to i128
  %product = mul i128 %a.wide, %b.wide
  %sum = add i128 %product, %a.wide
  store i128 %sum, ptr %output, align 16
  ret void
}
