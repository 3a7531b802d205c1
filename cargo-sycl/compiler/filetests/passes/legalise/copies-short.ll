; A short copy becomes loads and stores as wide as its alignment. All loads come first, so the ranges may overlap.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: store
; CHECK: load i32
; CHECK-NOT: store
; CHECK: load i16
; CHECK: store i32
; CHECK: store i16
; CHECK: store i64 72340172838076673, ptr %filled
; CHECK-NOT: call
define void @main_kernel(ptr %to, ptr %from, ptr %filled) {
entry:
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %to, ptr align 8 %from, i64 6, i1 false)
  call void @llvm.memset.p0.i64(ptr align 8 %filled, i8 1, i64 8, i1 false)
  ret void
}
