; Uniformity assumes that no work-item fails, so the code after a divergent bounds check is uniform.
; RUN: print<uniformity,work-group>
; CHECK: divergent br i1 %in_bounds
; CHECK: uniform block body
; CHECK: divergent block fail
define void @main_kernel() {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %in_bounds = icmp ult i32 %id, 100
  br i1 %in_bounds, label %body, label %fail
body:
  ret void
fail:
  call void @sycl.fail(i32 1)
  unreachable
}
