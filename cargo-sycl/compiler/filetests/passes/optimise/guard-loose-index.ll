; The interval of `id - id % width` reaches below zero, although no value does. So only the optimistic guard claims
; that it is in bounds. The cautious one keeps the check, in 32 bits.
; RUN: guard<nvptx> llvm<adce,unreachableblockelim>
; CHECK: guard: Some(
; CHECK-NOT: sycl.fail
; RUN: guard<nvptx,cautious> llvm<adce,unreachableblockelim>
; CHECK: guard<nvptx,cautious>
; CHECK: urem i32
; CHECK: icmp ult i32
; CHECK: sycl.fail
define void @main_kernel(ptr %arguments) {
entry:
  %width = load i64, ptr %arguments
  %at_length = getelementptr i8, ptr %arguments, i64 8
  %length = load i64, ptr %at_length
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 256)
  %column = urem i64 %id, %width
  %index = sub i64 %id, %column
  %in_bounds = icmp ult i64 %index, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %element = getelementptr i32, ptr %buffer, i64 %index
  store i32 0, ptr %element
  br label %exit
fail:
  call void @sycl.fail(i32 1)
  unreachable
exit:
  ret void
}
