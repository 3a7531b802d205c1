; The host cannot bound an index that is loaded from a buffer. Its check stays, and there is no guard.
; RUN: guard<nvptx>
; CHECK: guard: None
; CHECK: br i1 %in_bounds, label %access, label %fail
; CHECK: getelementptr i32, ptr %buffer, i64 %index
define void @main_kernel(ptr %arguments) {
entry:
  %length = load i64, ptr %arguments
  %buffer = call ptr @sycl.global_address(i64 256)
  %index = load i64, ptr %buffer
  %in_bounds = icmp ult i64 %index, %length
  br i1 %in_bounds, label %access, label %fail
access:
  %element = getelementptr i32, ptr %buffer, i64 %index
  store i32 0, ptr %element
  ret void
fail:
  call void @sycl.fail(i32 1)
  unreachable
}
