; A kernel with joint matrices is forked into a variant for matrix units and a fallback. Each keeps one arm.
; RUN: matrices
; CHECK-NOT: has_matrix_units
; CHECK: call i32 @sycl.matrix_load(
; CHECK-NOT: load i32
; RUN: matrices<fallback>
; CHECK: RUN: matrices<fallback>
; CHECK-NOT: @sycl.
; CHECK: load i32
define void @main_kernel(ptr addrspace(3) %tile) {
entry:
  %has_units = call i1 @sycl.has_matrix_units()
  br i1 %has_units, label %units, label %emulated
units:
  %fragment = call i32 @sycl.matrix_load(ptr addrspace(3) %tile, i32 16, i1 false, i32 0)
  ret void
emulated:
  %word = load i32, ptr addrspace(3) %tile
  ret void
}
