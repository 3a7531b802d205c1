; A loop with the same count for all work-items keeps a scalar counter and branch. Only the product is a vector.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK-NOT: phi <8 x i1>
; CHECK-NOT: phi <8 x i32>
; CHECK: phi <8 x float>
; CHECK-NOT: phi <8 x i1>
; CHECK-NOT: phi <8 x i32>
; CHECK: fmul <8 x float>
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr float, ptr %data, i64 %id
  %count.field = getelementptr i8, ptr %arguments, i64 8
  %count = load i32, ptr %count.field
  %x = load float, ptr %element
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %power = phi float [ 1.0, %entry ], [ %product, %loop ]
  %product = fmul float %power, %x
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %exit

exit:
  store float %product, ptr %element
  ret void
}
