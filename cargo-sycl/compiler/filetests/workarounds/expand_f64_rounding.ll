; The truncation of an `f64` becomes the floor of its magnitude, and its rounding adds and subtracts 2^52.
; Device test: language::floats::double::comparisons_signs_and_rounding
; RUN: workaround<EXPAND_F64_ROUNDING>
; CHECK: ; spirv-vulkan
; CHECK: -% = OpExtInst  %  % Trunc
; CHECK: +% = OpExtInst  %  % Floor
; CHECK: +% = OpFAdd
; CHECK: +% = OpFSub
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %x = load double, ptr %data, align 8
  %truncated = call double @llvm.trunc.f64(double %x)
  %rounded = call double @llvm.roundeven.f64(double %x)
  store double %truncated, ptr %data, align 8
  %second = getelementptr double, ptr %data, i64 1
  store double %rounded, ptr %second, align 8
  ret void
}
