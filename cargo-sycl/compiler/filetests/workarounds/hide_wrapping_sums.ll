; A loop ends when its counter wraps to below its start. The sum in that test is mixed with an opaque zero.
; Device test: language::control_flow::a_sum_that_may_overflow_does_not_end_a_loop
; RUN: workaround<HIDE_WRAPPING_SUMS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = xor i32 %next
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %start = load i32, ptr %data
  br label %loop

loop:
  %i = phi i32 [ %start, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %data
  %next = add i32 %i, 1000
  %has_wrapped = icmp ult i32 %next, %start
  br i1 %has_wrapped, label %exit, label %loop

exit:
  ret void
}
