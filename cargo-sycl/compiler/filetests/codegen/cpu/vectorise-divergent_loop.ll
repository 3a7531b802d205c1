; A loop that work-items leave in different iterations carries a mask of the lanes that are still in it.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK: phi <8 x i1>
; CHECK: fmul <8 x float>
; CHECK: fcmp olt <8 x float>
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr float, ptr %data, i64 %id
  %start = load float, ptr %element
  br label %loop

loop:
  %x = phi float [ %start, %entry ], [ %grown, %loop ]
  %grown = fmul float %x, 1.5
  %more = fcmp olt float %grown, 1000.0
  br i1 %more, label %loop, label %exit

exit:
  store float %grown, ptr %element
  ret void
}
