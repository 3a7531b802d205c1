; Private memory keeps each work-item's value from one item loop to the next. It ends up in a register, with no barrier.
; RUN: hierarchy
; CHECK-NOT: private_
; CHECK-NOT: alloca
; CHECK-NOT: barrier
; CHECK: call void @use(i64 %id
; CHECK-NOT: private_
declare void @use(i64)

define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.enter_group_scope()
  %handle = call ptr @sycl.private_allocate(i64 8, i64 8)
  call void @sycl.item_loop(ptr @write, ptr %handle)
  call void @sycl.item_loop(ptr @read, ptr %handle)
  call void @sycl.private_release(ptr %handle)
  ret void
}

define internal void @write(ptr %handle) alwaysinline {
entry:
  %own = call ptr @sycl.private_address(ptr %handle)
  %id = call i64 @sycl.local_id(i32 0)
  store i64 %id, ptr %own
  ret void
}

define internal void @read(ptr %handle) alwaysinline {
entry:
  %own = call ptr @sycl.private_address(ptr %handle)
  %value = load i64, ptr %own
  call void @use(i64 %value)
  ret void
}
