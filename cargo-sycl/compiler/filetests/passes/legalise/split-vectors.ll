; A vector's phi, arithmetic and shuffle are scalarised. An extraction at a variable index becomes a select.
; RUN: scalars<spirv-kernel>
; CHECK-NOT: <2 x
; CHECK: phi i32
; CHECK: phi i32
; CHECK: add i32
; CHECK: add i32
; CHECK-NOT: <2 x
; CHECK: icmp eq i32 %index, 1
; CHECK: select i1
; CHECK-NOT: <2 x
define i32 @main_kernel(i1 %more, i32 %index) {
entry:
  br label %loop
loop:
  %pair = phi <2 x i32> [ <i32 1, i32 2>, %entry ], [ %swapped, %loop ]
  %sum = add <2 x i32> %pair, <i32 10, i32 20>
  %swapped = shufflevector <2 x i32> %sum, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  br i1 %more, label %loop, label %exit
exit:
  %element = extractelement <2 x i32> %swapped, i32 %index
  ret i32 %element
}
