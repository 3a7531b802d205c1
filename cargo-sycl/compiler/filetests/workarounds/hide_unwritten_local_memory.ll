; A kernel that only reads work-group memory gets a store to it, for a group id that no launch has.
; Device test: races::checks_of_unwritten_work_group_memory_hold
; RUN: workaround<HIDE_UNWRITTEN_LOCAL_MEMORY,scalars>
; CHECK: ; spirv-vulkan
; CHECK: +  store i32
; CHECK: !sycl.never_runs
; CHECK: ; spirv-kernel
; CHECK: +  store i32
; CHECK: !sycl.never_runs
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %tile.field = getelementptr i8, ptr %arguments, i64 8
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %x = load i32, ptr %tile
  store i32 %x, ptr %data
  ret void
}
