; The driver may not fuse a product with a sum, in a kernel that it may compile again with a constant divisor.
; RUN: compile<nvptx>
; CHECK-NOT: mul.f32
; CHECK: mul.rn.f32
define void @main_kernel(ptr %arguments) {
  %address = load i64, ptr %arguments
  %second = getelementptr i8, ptr %arguments, i64 8
  %size = load i64, ptr %second
  %base = call ptr @sycl.global_address(i64 %address)
  %id = call i64 @sycl.local_id(i32 0)
  %divisor = or i64 %size, 1
  %index = urem i64 %id, %divisor
  %place = getelementptr float, ptr %base, i64 %index
  %x = load float, ptr %place
  %square = fmul contract float %x, %x
  store float %square, ptr %place
  ret void
}
