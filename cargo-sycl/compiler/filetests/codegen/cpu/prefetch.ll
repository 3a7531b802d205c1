; A kernel that is not vectorised keeps its prefetches, and one for a write asks to own the line.
; GROUP-SIZE: 1 1 1
; RUN: compile<cpu-avx2>
; CHECK: prefetcht0
; CHECK: prefetchw
define void @main_kernel(ptr %arguments) {
  call void @sycl.expect_serial_items()
  %address = load i64, ptr %arguments, align 8
  call void @sycl.prefetch(i64 %address, i1 false)
  %next = add i64 %address, 64
  call void @sycl.prefetch(i64 %next, i1 true)
  ret void
}
