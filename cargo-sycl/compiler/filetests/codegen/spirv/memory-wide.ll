; An aligned copy of 16 bytes is cut into words by legalisation, and is one load and one store of a vector on Vulkan.
; RUN: compile<spirv-vulkan>
; CHECK: Aligned 16
; CHECK-NOT: Aligned 4
; CHECK: OpCompositeConstruct
; CHECK: Aligned 16
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr i128, ptr %data, i64 %id
  %input.field = getelementptr i8, ptr %arguments, i64 8
  %input.handle = load i64, ptr %input.field, align 8
  %input = call ptr @sycl.read_only_address(i64 %input.handle, i64 4096)
  %from = getelementptr i128, ptr %input, i64 %id
  %words = load <4 x i32>, ptr %from, align 16
  store <4 x i32> %words, ptr %element, align 16
  ret void
}
