; On Vulkan, work-group memory is an array of words, so a byte is stored by atomic operations that spare its
; neighbours. A buffer has stores of 8 bits.
; RUN: compile<spirv-vulkan>
; CHECK: OpCapability StorageBuffer8BitAccess
; CHECK: Aligned 1
; CHECK: OpAtomicAnd
; CHECK: OpAtomicOr
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i8, ptr %data, i64 %id
  %tile.field = getelementptr i8, ptr %arguments, i64 8
  %tile.handle = load i64, ptr %tile.field, align 8
  %tile = call ptr @sycl.local_address(i64 %tile.handle)
  %byte = load i8, ptr %element
  %to = getelementptr i8, ptr %tile, i64 %id
  store i8 %byte, ptr %to
  ret void
}
