; A hierarchical kernel reverses each work-group's elements through a local array. The array moves to work-group
; memory, and the two item loops get one barrier between them.
; ARGUMENT-SIZE: 8
; GROUP-SIZE: 64 1 1
; RUN: compile<nvptx>
; CHECK: compile<nvptx>
; CHECK-NOT: .local
; CHECK: ld.global.b32
; CHECK: st.shared.b32
; CHECK: bar.sync
; CHECK: ld.shared.b32
; CHECK: st.global.b32
; CHECK-NOT: bar.
;
; RUN: compile<spirv-vulkan>
; CHECK: compile<spirv-vulkan>
; CHECK: OpTypePointer Workgroup
; CHECK: OpControlBarrier
; CHECK-NOT: OpControlBarrier
;
; RUN: compile<spirv-kernel>
; CHECK: compile<spirv-kernel>
; CHECK: OpTypePointer Workgroup
; CHECK: OpControlBarrier
define void @main_kernel(ptr %arguments) {
  %tile = alloca [64 x i32]
  %captures = alloca { ptr, ptr }
  call void @sycl.enter_group_scope()
  store ptr %arguments, ptr %captures
  %tile.capture = getelementptr ptr, ptr %captures, i64 1
  store ptr %tile, ptr %tile.capture
  call void @sycl.item_loop(ptr @fill, ptr %captures)
  call void @sycl.item_loop(ptr @drain, ptr %captures)
  ret void
}

define internal void @fill(ptr %captures) alwaysinline {
  %arguments = load ptr, ptr %captures
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %tile.capture = getelementptr ptr, ptr %captures, i64 1
  %array = load ptr, ptr %tile.capture
  %tile.handle = call i64 @sycl.local_handle(ptr %array)
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %group = call i64 @sycl.group_id(i32 0)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr [64 x i32], ptr %data, i64 %group, i64 %id
  %value = load i32, ptr %element
  %to = getelementptr i32, ptr %tile, i64 %id
  store i32 %value, ptr %to
  ret void
}

define internal void @drain(ptr %captures) alwaysinline {
  %arguments = load ptr, ptr %captures
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %tile.capture = getelementptr ptr, ptr %captures, i64 1
  %array = load ptr, ptr %tile.capture
  %tile.handle = call i64 @sycl.local_handle(ptr %array)
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %group = call i64 @sycl.group_id(i32 0)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr [64 x i32], ptr %data, i64 %group, i64 %id
  %mirror = sub i64 63, %id
  %from = getelementptr i32, ptr %tile, i64 %mirror
  %value = load i32, ptr %from
  store i32 %value, ptr %element
  ret void
}
