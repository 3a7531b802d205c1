; The store to work-group memory that never runs, which HIDE_UNWRITTEN_LOCAL_MEMORY adds, writes that memory's
; address.
; Device test: barriers::a_loop_sees_its_writes_through_a_pointer_that_outlives_a_barrier
; RUN: workaround<ESCAPE_LOCAL_MEMORY>
; CHECK: ; spirv-kernel
; CHECK: +% = OpConvertPtrToU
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
