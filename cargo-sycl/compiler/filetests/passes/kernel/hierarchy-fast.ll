; Fast form: the item loop only reads group scope's variable, so each work-item keeps it in a register. No work-group
; memory, leader or barrier is needed.
; RUN: hierarchy
; CHECK-NOT: sycl_local_memory
; CHECK-NOT: alloca
; CHECK-NOT: _scope
; CHECK-NOT: barrier
; CHECK: store i64 %group
; CHECK-NOT: _scope
; CHECK-NOT: define
define void @main_kernel(ptr %arguments) {
entry:
  %variable = alloca i64
  call void @sycl.enter_group_scope()
  %group = call i64 @sycl.group_id(i32 0)
  store i64 %group, ptr %variable
  call void @sycl.item_loop(ptr @body, ptr %variable)
  ret void
}

define internal void @body(ptr %variable) alwaysinline {
entry:
  %value = load i64, ptr %variable
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 256)
  %element = getelementptr i64, ptr %buffer, i64 %id
  store i64 %value, ptr %element
  ret void
}
