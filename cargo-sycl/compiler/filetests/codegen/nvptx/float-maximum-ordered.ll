; An AArch64 host orders -0 below +0, as PTX does.
; RUN: compile<nvptx>
; CHECK: max.f32
; CHECK-NOT: selp
define void @main_kernel(ptr %arguments) {
entry:
  %handle = load i64, ptr %arguments
  %id = call i64 @sycl.local_id(i32 0)
  %buffer = call ptr @sycl.global_address(i64 %handle)
  %element = getelementptr float, ptr %buffer, i64 %id
  %x = load float, ptr %element
  %y = load float, ptr %buffer
  %larger = call float @llvm.maximumnum.f32(float %x, float %y)
  store float %larger, ptr %element
  ret void
}
