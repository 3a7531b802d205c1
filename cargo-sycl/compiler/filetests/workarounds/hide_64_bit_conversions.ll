; Only the low half of `x as u64` is stored. The conversion is shifted by an opaque zero, so its high half is needed.
; Device test: language::floats::single::the_low_bits_of_a_cast
; RUN: workaround<HIDE_64_BIT_CONVERSIONS,workarounds>
; CHECK: ; spirv-vulkan
; CHECK: +  % = lshr i64 %, %
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load float, ptr %data
  %wide = call i64 @llvm.fptoui.sat.i64.f32(float %x)
  %low = trunc i64 %wide to i32
  store i32 %low, ptr %data
  ret void
}
