; `(id..end).step_by(256)` counts its values, and each is below `end`, so the check is removed.
; RUN: guard<nvptx> llvm<adce,unreachableblockelim>
; CHECK: guard: Some(
; CHECK-NOT: phi i64
; CHECK: phi i32
; CHECK-NOT: sycl.fail
define void @main_kernel(ptr %arguments) {
entry:
  %end = load i64, ptr %arguments
  %at_length = getelementptr i8, ptr %arguments, i64 8
  %length = load i64, ptr %at_length
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 256)
  %distance = call i64 @llvm.usub.sat.i64(i64 %end, i64 %id)
  %whole = lshr i64 %distance, 8
  %rest = and i64 %distance, 255
  %has_rest = icmp ne i64 %rest, 0
  %carry = zext i1 %has_rest to i64
  %count = add i64 %whole, %carry
  br label %header
header:
  %index = phi i64 [ %id, %entry ], [ %next, %access ]
  %left = phi i64 [ %count, %entry ], [ %fewer, %access ]
  %is_over = icmp eq i64 %left, 0
  br i1 %is_over, label %exit, label %check
check:
  %in_bounds = icmp ult i64 %index, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %element = getelementptr i32, ptr %buffer, i64 %index
  store i32 0, ptr %element
  %next = add i64 %index, 256
  %fewer = add i64 %left, -1
  br label %header
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
