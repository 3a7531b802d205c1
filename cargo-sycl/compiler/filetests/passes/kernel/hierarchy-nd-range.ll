; A kernel that never enters group scope is left alone: every work-item does the store.
; RUN: hierarchy
; CHECK-NOT: local_id
; CHECK: store i32 1, ptr %buffer
; CHECK-NOT: barrier
define void @main_kernel(ptr %arguments) {
entry:
  %buffer = call ptr @sycl.global_address(i64 256)
  store i32 1, ptr %buffer
  ret void
}
