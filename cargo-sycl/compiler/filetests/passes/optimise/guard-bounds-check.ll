; A check of the work-item's id against an argument is removed, and becomes a claim that the host tests at each
; launch. The index is then computed in 32 bits.
; RUN: guard<nvptx> llvm<dce>
; CHECK: guard: Some(
; CHECK: Less
; CHECK-NOT: icmp
; CHECK: zext i32
; CHECK-NOT: i64 %id
; CHECK: store i32 0, ptr %
define void @main_kernel(ptr %arguments) {
entry:
  %length = load i64, ptr %arguments
  %id = call i64 @sycl.local_id(i32 0)
  %in_bounds = icmp ult i64 %id, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %buffer = call ptr @sycl.global_address(i64 256)
  %element = getelementptr i32, ptr %buffer, i64 %id
  store i32 0, ptr %element
  ret void
fail:
  call void @sycl.fail(i32 1)
  unreachable
}
