; Work-items pass data through a buffer across a barrier, so its accesses are coherent. `kernels/transpose.ll` has the
; opposite case.
; RUN: compile<spirv-vulkan>
; CHECK: Coherent
; CHECK: OpControlBarrier
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i32, ptr %data, i64 %id
  %value = trunc i64 %id to i32
  store i32 %value, ptr %element
  call void @sycl.checked_barrier(i32 0)
  %neighbour = getelementptr i32, ptr %element, i64 1
  %passed = load i32, ptr %neighbour
  %output.field = getelementptr i8, ptr %arguments, i64 8
  %output.handle = load i64, ptr %output.field, align 8
  %output = call ptr @sycl.global_address(i64 %output.handle)
  %to = getelementptr i32, ptr %output, i64 %id
  store i32 %passed, ptr %to
  ret void
}
