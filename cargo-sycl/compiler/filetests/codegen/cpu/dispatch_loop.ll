; Only some work-items may reach this barrier. The kernel becomes a loop with one barrier that all reach, where they
; compare their places and fail if these differ.
; GROUP-SIZE: 64 1 1
; RUN: compile<cpu-avx2,vectorise>
; CHECK: @sycl.dispatch_memory
; CHECK: @sycl.uniform_barrier
; CHECK-NOT: @sycl.uniform_barrier
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %x = load i32, ptr %element
  %is_small = icmp ult i32 %x, 10
  br i1 %is_small, label %wait, label %exit

wait:
  call void @sycl.checked_barrier(i32 0)
  store i32 0, ptr %element
  br label %exit

exit:
  ret void
}
