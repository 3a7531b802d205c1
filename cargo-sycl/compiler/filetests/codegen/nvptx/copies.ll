; An asynchronous copy of 16 bytes has two forms, of which the back end keeps one: a load and a store before Ampere,
; and `cp.async` since. A second wait with no copy before it is dropped.
; RUN: compile<nvptx>
; CHECK: ld.global.nc.v2.b64
; CHECK: st.shared.v2.b64
; CHECK: cp.async.cg.shared.global
; CHECK: cp.async.wait_all
; CHECK-NOT: cp.async
; CHECK: bar.sync
define void @main_kernel(ptr %arguments) {
  %data.handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %data.handle)
  %input.field = getelementptr i8, ptr %arguments, i64 8
  %input.handle = load i64, ptr %input.field, align 8
  %input = call ptr @sycl.read_only_address(i64 %input.handle, i64 4096)
  %tile.field = getelementptr i8, ptr %arguments, i64 16
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %id = call i64 @sycl.local_id(i32 0)
  %from.generic = getelementptr i128, ptr %input, i64 %id
  %to.generic = getelementptr i128, ptr %tile, i64 %id
  %from = addrspacecast ptr %from.generic to ptr addrspace(1)
  %to = addrspacecast ptr %to.generic to ptr addrspace(3)
  call void @sycl.start_copy(ptr addrspace(3) %to, ptr addrspace(1) %from, i128 0)
  call void @sycl.finish_copies()
  call void @sycl.finish_copies()
  call void @sycl.checked_barrier(i32 0)
  %first = load i32, ptr %tile
  store i32 %first, ptr %data
  ret void
}
