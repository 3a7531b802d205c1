; A loop between two loaded `u32`s counts in 32 bits, and its check, which stays, is one 32-bit comparison.
; RUN: guard<nvptx> llvm<adce,unreachableblockelim>
; CHECK: guard: Some(
; CHECK-NOT: phi i64
; CHECK: phi i32
; CHECK-NOT: icmp ult i64
; CHECK: sycl.fail
define void @main_kernel(ptr %arguments) {
entry:
  %length = load i64, ptr %arguments
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 256)
  %row = getelementptr [2 x i32], ptr %buffer, i64 %id
  %first = load i32, ptr %row
  %at_last = getelementptr i8, ptr %row, i64 4
  %last = load i32, ptr %at_last
  %start = zext i32 %first to i64
  %end = zext i32 %last to i64
  br label %header
header:
  %index = phi i64 [ %start, %entry ], [ %next, %access ]
  %more = icmp ult i64 %index, %end
  br i1 %more, label %check, label %exit
check:
  %in_bounds = icmp ult i64 %index, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %element = getelementptr i32, ptr %buffer, i64 %index
  store i32 0, ptr %element
  %next = add i64 %index, 1
  br label %header
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
