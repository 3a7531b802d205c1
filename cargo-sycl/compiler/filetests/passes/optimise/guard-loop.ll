; A counter is bounded by its loop's test, so the bounds check in the body is removed. The loop's own test stays, and
; is narrowed to 32 bits with the counter.
; RUN: guard<nvptx> llvm<adce,unreachableblockelim>
; CHECK: guard: Some(
; CHECK-NOT: phi i64
; CHECK: phi i32
; CHECK-NOT: phi i64
; CHECK: icmp ult i32
; CHECK-NOT: %in_bounds
; CHECK-NOT: sycl.fail
define void @main_kernel(ptr %arguments) {
entry:
  %count = load i64, ptr %arguments
  %field = getelementptr i8, ptr %arguments, i64 8
  %length = load i64, ptr %field
  %buffer = call ptr @sycl.global_address(i64 256)
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %access ]
  %more = icmp ult i64 %i, %count
  br i1 %more, label %check, label %exit
check:
  %in_bounds = icmp ult i64 %i, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %element = getelementptr i32, ptr %buffer, i64 %i
  store i32 0, ptr %element
  %next = add i64 %i, 1
  br label %header
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
