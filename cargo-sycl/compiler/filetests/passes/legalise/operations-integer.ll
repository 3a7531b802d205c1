; A saturating sum and a rotation are expanded. A count of eight bits is widened to the 32 that the target has.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: call
; CHECK: add i32 %a, %b
; CHECK: select i1
; CHECK: shl i32
; CHECK: lshr i32
; CHECK-NOT: call
; CHECK: zext i8
; CHECK: @llvm.ctpop.i32(
; CHECK-NOT: call
define i8 @main_kernel(i32 %a, i32 %b) {
entry:
  %sum = call i32 @llvm.uadd.sat.i32(i32 %a, i32 %b)
  %rotated = call i32 @llvm.fshl.i32(i32 %sum, i32 %sum, i32 5)
  %byte = trunc i32 %rotated to i8
  %ones = call i8 @llvm.ctpop.i8(i8 %byte)
  ret i8 %ones
}
