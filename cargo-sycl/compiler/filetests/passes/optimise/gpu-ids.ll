; Ids become the hardware's, and a group id gets the launch's offset. With a guarded group size, the size is a constant
; and the id of a dimension of extent 1 is zero.
; GROUP-SIZE: 64 1 1
; RUN: optimise
; CHECK: @sycl.hardware_local_id(i32 0)
; CHECK: @sycl.hardware_local_id(i32 1)
; CHECK: @sycl.hardware_group_size(i32 0)
; CHECK: @sycl.hardware_group_id(i32 0)
; CHECK: @sycl.launch_word(i32 8)
; CHECK: add i64
; RUN: optimise<guarded>
; CHECK: @sycl.hardware_local_id(i32 0)
; CHECK-NOT: hardware_local_id
; CHECK-NOT: hardware_group_size
; CHECK: add i32
; CHECK: i64 0, i64 64,
declare void @use(i64, i64, i64, i64)

define void @main_kernel(ptr %arguments) {
entry:
  %x = call i64 @sycl.local_id(i32 0)
  %y = call i64 @sycl.local_id(i32 1)
  %size = call i64 @sycl.group_size(i32 0)
  %group = call i64 @sycl.group_id(i32 0)
  call void @use(i64 %x, i64 %y, i64 %size, i64 %group)
  ret void
}
