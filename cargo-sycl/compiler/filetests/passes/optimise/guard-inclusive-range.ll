; The counter of `-2..=2` becomes an induction variable. It is bounded as a signed integer, so the remainder of its sum
; with an id is taken in 32 bits, and `rem_euclid` needs no check.
; RUN: guard<nvptx> llvm<adce,unreachableblockelim>
; CHECK: guard: Some(
; CHECK-NOT: srem i64
; CHECK: srem i32
; CHECK-NOT: sycl.fail
define void @main_kernel(ptr %arguments) {
entry:
  %side = load i64, ptr %arguments
  %at_length = getelementptr i8, ptr %arguments, i64 8
  %length = load i64, ptr %at_length
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 256)
  br label %header
header:
  %delta = phi i64 [ -2, %entry ], [ %next, %access ]
  %is_exhausted = phi i1 [ false, %entry ], [ %is_last, %access ]
  br i1 %is_exhausted, label %exit, label %test
test:
  %is_empty = icmp sgt i64 %delta, 2
  br i1 %is_empty, label %exit, label %check
check:
  %is_last = icmp eq i64 %delta, 2
  %successor = add i64 %delta, 1
  %next = select i1 %is_last, i64 2, i64 %successor
  %sum = add i64 %id, %delta
  %remainder = srem i64 %sum, %side
  %is_negative = icmp slt i64 %remainder, 0
  %wrapped = add i64 %remainder, %side
  %index = select i1 %is_negative, i64 %wrapped, i64 %remainder
  %in_bounds = icmp ult i64 %index, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %element = getelementptr i32, ptr %buffer, i64 %index
  store i32 0, ptr %element
  br label %header
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
