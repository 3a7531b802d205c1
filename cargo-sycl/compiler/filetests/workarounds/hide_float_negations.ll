; In a kernel with a barrier, a float is negated by an `xor` with a sign bit that is shifted by an opaque zero.
; Device test: barriers::a_negated_float_outlives_a_barrier
; RUN: workaround<HIDE_FLOAT_NEGATIONS>
; CHECK: ; spirv-kernel
; CHECK: +% = OpShiftRightLogical
; CHECK: +% = OpShiftRightLogical
define void @main_kernel(ptr %arguments) {
  %handle = load i64, ptr %arguments, align 8
  %data = call ptr @sycl.global_address(i64 %handle)
  %id = call i64 @sycl.local_id(i32 0)
  %element = getelementptr float, ptr %data, i64 %id
  %x = load float, ptr %element
  %negated = fneg float %x
  call void @sycl.checked_barrier(i32 0)
  store float %negated, ptr %element
  ret void
}
