; RUN: workaround<ABS_AS_MAX>
; CHECK: ; nvptx
; CHECK: max.s32
; CHECK: ; spirv-vulkan
; CHECK: SMax
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load i32, ptr %data
  %absolute = call i32 @llvm.abs.i32(i32 %x, i1 false)
  store i32 %absolute, ptr %data
  ret void
}
