; PTX's conversion of a float saturates as Rust's `as` does, so it needs no comparisons. A narrower result is clamped.
; RUN: compile<nvptx>
; CHECK: cvt.rzi.s32.f32
; CHECK-NOT: setp
; CHECK: cvt.rzi.u32.f32
; CHECK: min.u32
; CHECK-NOT: setp
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load float, ptr %data
  %word = call i32 @llvm.fptosi.sat.i32.f32(float %x)
  store i32 %word, ptr %data
  %byte = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  %second = getelementptr i32, ptr %data, i64 1
  store i8 %byte, ptr %second
  ret void
}
