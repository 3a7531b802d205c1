; Where the driver chooses the width, the local id is derived from the lane. A butterfly shuffle becomes an indexed one.
; RUN: sub-groups<spirv-vulkan>
; CHECK-NOT: hardware_local_id
; CHECK: @sycl.sub_group_id()
; CHECK: @sycl.sub_group_width()
; CHECK: urem i32
; CHECK: xor i32
; CHECK: @sycl.shuffle(
; CHECK-NOT: shuffle_xor
define i32 @main_kernel() {
entry:
  %id = call i32 @sycl.hardware_local_id(i32 0)
  %neighbour = call i32 @sycl.shuffle_xor(i32 %id, i32 1)
  ret i32 %neighbour
}
