; The guard claims the host's constant group size, and a condition on the arguments that the kernel asks to have proved.
; GROUP-SIZE: 64 1 1
; RUN: guard<nvptx>
; CHECK: GroupSize(0), Between(64, 64)
; CHECK: Argument(0, 8)
; CHECK-NOT: sycl.proved
; CHECK: call void @use(i1 true)
declare void @use(i1)

define void @main_kernel(ptr %arguments) {
entry:
  %length = load i64, ptr %arguments
  %remainder = urem i64 %length, 4
  %is_multiple = icmp eq i64 %remainder, 0
  %proved = call i1 @sycl.proved(i1 %is_multiple)
  call void @use(i1 %proved)
  ret void
}
