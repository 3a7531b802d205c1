; A barrier goes between item loops only where they depend on each other: after the write of work-group memory, but
; not between two reads of it.
; RUN: hierarchy
; CHECK-NOT: barrier
; CHECK: store volatile i32 1
; CHECK: call void @sycl.uniform_barrier()
; CHECK: load volatile i32
; CHECK-NOT: barrier
; CHECK: load volatile i32
; CHECK-NOT: barrier
define void @main_kernel(ptr %arguments) {
entry:
  call void @sycl.enter_group_scope()
  %local = call ptr @sycl.local_address(i64 0)
  call void @sycl.item_loop(ptr @write, ptr %local)
  call void @sycl.item_loop(ptr @read, ptr %local)
  call void @sycl.item_loop(ptr @read, ptr %local)
  ret void
}

define internal void @write(ptr %local) alwaysinline {
entry:
  store volatile i32 1, ptr %local
  ret void
}

define internal void @read(ptr %local) alwaysinline {
entry:
  %value = load volatile i32, ptr %local
  ret void
}
