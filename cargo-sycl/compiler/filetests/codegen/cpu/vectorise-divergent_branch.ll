; A store under a branch on a loaded value becomes a masked store.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK-NOT: masked
; CHECK: fcmp olt <8 x float>
; CHECK: @llvm.masked.store.v8f32
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr float, ptr %data, i64 %id
  %x = load float, ptr %element
  %is_negative = fcmp olt float %x, 0.0
  br i1 %is_negative, label %clear, label %exit

clear:
  store float 0.0, ptr %element
  br label %exit

exit:
  ret void
}
