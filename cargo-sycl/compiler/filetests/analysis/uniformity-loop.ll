; A counter differs between work-items after a loop that they leave in different iterations.
; RUN: print<uniformity,work-group>
; CHECK: uniform block entry
; CHECK: divergent block loop
; CHECK: uniform block exit
; CHECK: divergent %twice
define void @main_kernel(ptr %arguments) {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %id
  br i1 %more, label %loop, label %exit
exit:
  %twice = shl i32 %i, 1
  ret void
}
