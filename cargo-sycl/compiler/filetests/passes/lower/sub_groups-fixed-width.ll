; Where the width is fixed it becomes a constant, and the sub-group's id is computed from the local id. A butterfly
; shuffle is native, and only its operand is frozen.
; RUN: sub-groups<nvptx>
; CHECK-NOT: sub_group_
; CHECK: @sycl.hardware_local_id(i32 0)
; CHECK: lshr i32
; CHECK: @sycl.shuffle_xor(
; CHECK: call void @use(i32 32,
declare void @use(i32, i32, i32)

define void @main_kernel(i32 %value) {
entry:
  %width = call i32 @sycl.sub_group_width()
  %id = call i32 @sycl.sub_group_id()
  %neighbour = call i32 @sycl.shuffle_xor(i32 %value, i32 1)
  call void @use(i32 %width, i32 %id, i32 %neighbour)
  ret void
}
