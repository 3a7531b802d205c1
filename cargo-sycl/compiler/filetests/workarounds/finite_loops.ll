; In a kernel with sub-groups, a loop with no exit counts its iterations in 64 bits and ends when the count wraps.
; Device test: collectives::control_flow::an_endless_loop_that_no_item_enters
; RUN: workaround<FINITE_LOOPS>
; CHECK: ; spirv-kernel
; CHECK: +% = OpIAdd
; CHECK: +OpBranchConditional
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %lane = call i32 @sycl.lane()
  br label %forever

forever:
  store volatile i32 %lane, ptr %data
  br label %forever
}
