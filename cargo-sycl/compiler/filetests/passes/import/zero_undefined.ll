; Undefined bytes become zeros: in constants, in operands, in new variables and in an indirect result.
; RUN: zero-undefined
; CHECK: @none = constant { i64, i64 } { i64 1, i64 0 }
; CHECK: call void @llvm.memset.p0.i64(ptr align 1 %result, i8 0, i64 16
; CHECK: call void @llvm.memset.p0.i64(ptr align 8 %variable, i8 0, i64 24
; CHECK: store i64 0, ptr %result
@none = constant { i64, i64 } { i64 1, i64 undef }

define void @function(ptr sret([16 x i8]) %result) {
entry:
  %variable = alloca [24 x i8], align 8
  store i64 undef, ptr %result
  ret void
}
