; Intrinsics that only inform the optimiser are removed.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: call
; CHECK: ret i1 %condition
define i1 @main_kernel(i1 %condition, i1 %assumed, ptr %address) {
entry:
  call void @llvm.assume(i1 %assumed)
  call void @llvm.prefetch.p0(ptr %address, i32 0, i32 3, i32 1)
  call void @llvm.sideeffect()
  %likely = call i1 @llvm.expect.i1(i1 %condition, i1 true)
  ret i1 %likely
}
