; Arithmetic on specialisation constants and the group size folds when the driver specialises the image. A loop
; counter may fold if the driver unrolls the loop. An id never folds.
; RUN: print<folding>
; CHECK: %tile: constant once specialised
; CHECK: %index: never constant
; CHECK: %i: may become constant
; CHECK: %next: may become constant
define void @main_kernel() {
entry:
  %width = call i32 @sycl.specialised_constant(i32 0)
  %size = call i32 @sycl.hardware_group_size(i32 0)
  %tile = mul i32 %width, %size
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %index = add i32 %tile, %id
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %width
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
